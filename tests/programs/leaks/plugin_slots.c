/* Roots for random_graph.c. */
void *slots[4];
