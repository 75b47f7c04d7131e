/* C and C++ alike. If this cannot be built and run, a failure says nothing about a patch. */
int main(void) { return 0; }
