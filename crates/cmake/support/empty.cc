// CMake wants a source in every target.
