//! Repositories and symbols that are out of reach or that probe the machine.
