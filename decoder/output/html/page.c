#include "decoder/output/html/page.h"

#include "decoder/output/html/document.h"

void hs_page_open(struct hs_page *page)
{
	*page = (struct hs_page){ 0 };
	page->json.file = open_memstream(&page->text, &page->size);
	if (!page->json.file)
		hs_out_of_memory();
}

struct hs_json *hs_page_section(struct hs_page *page, const char *name)
{
	fprintf(page->json.file, "\n%s ", name);
	page->json.needs_comma = false;
	return &page->json;
}

void hs_page_write(struct hs_page *page, FILE *file)
{
	hs_stack_table_write(hs_page_section(page, "stacks"), NULL, &page->stacks);
	if (fflush(page->json.file) != 0 || ferror(page->json.file))
		hs_out_of_memory();
	hs_html_write_document(file, page->text, page->size);
}

void hs_page_free(struct hs_page *page)
{
	fclose(page->json.file);
	free(page->text);
	hs_stack_table_free(&page->stacks);
}
