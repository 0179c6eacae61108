"""Translation of C++ to Python, with the types and arithmetic of g++ on x86-64."""
