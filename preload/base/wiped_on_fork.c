#include "preload/base/wiped_on_fork.h"

struct hs_wiped_on_fork hs_wiped_on_fork;
