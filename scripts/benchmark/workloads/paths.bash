#!/bin/bash
# Takes paths apart with the shell's own operators, and starts no process.
declare -A sizes
for ((i = 0; i < 25000; i++)); do
	path="/srv/project$((i % 97))/src/unit$i.c"
	folder=${path%/*}
	name=${path##*/}
	[[ $name == *7.c ]] && name=${name/unit/test}
	sizes[$folder]=$((${sizes[$folder]:-0} + ${#name}))
done
echo "${#sizes[@]}"
