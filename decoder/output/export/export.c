#include "decoder/output/export/export.h"

#define FORMATS(ROW) ROW(pprof) ROW(folded) ROW(massif) ROW(heaptrack) ROW(csv)

#define NAME_OF(name) #name,
const char *const hs_export_names[] = { FORMATS(NAME_OF) NULL };

#define FORMAT_OF(name) &hs_export_##name,
const struct hs_export_format *const hs_export_formats[] = { FORMATS(FORMAT_OF) };
