#pragma once

// Compiles a function once for each width of vector, and picks one as the program starts. The sanitizers are not yet
// running by then.
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define KERNCHECK_DISPATCHED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define KERNCHECK_DISPATCHED
#endif
