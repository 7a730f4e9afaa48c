#pragma once

struct node {
	long value;
	struct node *left;
	struct node *right;
	const char *text; /* Points into `label`. */
	char label[16];
};
