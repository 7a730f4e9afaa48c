#compdef heapscribe
# zsh completion for heapscribe. The decoder says what to offer: see decoder/cli/completion.h.

local line decoder=${${(Q)words[1]}/#\~\//$HOME/}
local -a answer fields candidates alternatives

answer=(${(f)"$($decoder --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})

for line in $answer; do
	fields=("${(@ps:\t:)line}")
	case $fields[1] in
	word) candidates+=("${fields[2]//:/\\:}${fields[3]:+:$fields[3]}") ;;
	files) alternatives+=("files:file:_files -g ${(q)fields[2]}") ;;
	folders) alternatives+=('directories:directory:_files -/') ;;
	processes) alternatives+=('processes:process:_pids') ;;
	program)
		shift $((fields[2] + 1)) words
		((CURRENT -= fields[2] + 1))
		_normal
		return
		;;
	esac
done

compset -P 1 '--[^=]##='

local result=1
(($#candidates)) && _describe -t values heapscribe candidates && result=0
(($#alternatives)) && _alternative $alternatives && result=0
return result
