// If this cannot be built and run, a failure says nothing about a patch.
int main() { return 0; }
