# shellcheck shell=bash
# bash completion for heapscribe. The decoder says what to offer: see decoder/cli/completion.h.

# Hands over to the completion of the program that starts at words[$1].
_heapscribe_program() {
	# COMP_WORDS is split at = and : too, so the index there may be higher.
	local IFS='' index=0 before
	before=${words[*]:0:$1}
	while [[ $before ]] && ((index < COMP_CWORD)); do
		before=${before#"${COMP_WORDS[index++]}"}
	done
	IFS=$' \t\n'
	_command_offset "$index"
}

_heapscribe() {
	# shellcheck disable=SC2034  # _init_completion sets prev.
	local cur prev words cword kind text answer
	_init_completion -n =: || return

	local decoder=${words[0]/#\~\//$HOME/}
	answer=$("$decoder" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null) || return
	[[ $cur == --*=* && $answer != program* ]] && cur=${cur#*=}

	while IFS=$'\t' read -r kind text _; do
		case $kind:$text in
		word:"$cur"*) COMPREPLY+=("$text") ;;
		files:'*') _filedir ;;
		files:*) _filedir "${text#'*.'}" ;;
		folders:*) _filedir -d ;;
		processes:*)
			for text in /proc/"$cur"*; do
				[[ ${text#/proc/} == *[!0-9]* ]] || COMPREPLY+=("${text#/proc/}")
			done
			;;
		program:*) _heapscribe_program $((text + 1)) ;;
		esac
	done <<<"$answer"
}

complete -F _heapscribe heapscribe
