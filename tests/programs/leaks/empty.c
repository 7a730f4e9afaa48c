/* Whatever is allocated is the work of the libraries that it is linked with. */
int main(void)
{
}
