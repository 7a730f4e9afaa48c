#include "preload/process/attachment.h"

struct hs_attachment hs_attachment;

extern struct hs_attachment heapscribe_attachment
	__attribute__((alias("hs_attachment"), visibility("default")));
