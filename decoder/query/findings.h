/* decoder/query/findings.h: what a run's figures come to, in a few sentences. */
#pragma once

#include "decoder/query/overview.h"

/* The most important first. Those up to HS_FINDING_RSS are problems. */
enum hs_finding_kind {
	HS_FINDING_MISUSE,
	HS_FINDING_GROWTH,
	HS_FINDING_LOST,
	HS_FINDING_RSS,
	HS_FINDING_NO_PROBLEM,
	HS_FINDING_INHERITED,
	HS_FINDING_PEAK,
	HS_FINDING_CHURN,
};

struct hs_finding {
	enum hs_finding_kind kind;
	char *text;
	size_t map; /* For RSS: the index of the map that shows it. */
};

typedef HS_VECTOR(struct hs_finding) hs_findings;

hs_findings hs_findings_of(const struct hs_input *input, const struct hs_overview *overview);
void hs_findings_free(hs_findings *findings);
