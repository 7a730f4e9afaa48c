#include "preload/base/fresh.h"

struct hs_fresh hs_fresh;
