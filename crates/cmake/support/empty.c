/* CMake wants a source in every target, and ISO C a declaration in every source. */
typedef int unbazel_empty;
