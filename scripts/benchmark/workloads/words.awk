# Counts made-up words by their first letters, and sorts the counts.
BEGIN {
	seed = 1
	for (line = 0; line < 60000; line++) {
		text = ""
		for (i = 0; i < 8; i++) {
			seed = (seed * 1103 + 12345) % 65521
			text = text " w" seed
		}
		n = split(text, words)
		for (i = 1; i <= n; i++)
			count[toupper(substr(words[i], 1, 5))]++
	}
	print asorti(count, sorted), sorted[1]
}
