// libFuzzer's entry points. KERNCHECK_FUZZ_TARGET names the target.
#include <fcntl.h>

#include <cstdlib>

#include "backends/worker/protocol.hpp"
#include "tests/fuzz/mutate.hpp"
#include "tests/fuzz/targets.hpp"

namespace {
const kerncheck::FuzzTarget* chosen_target = nullptr;
}

#pragma GCC visibility push(default)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("KERNCHECK_FUZZ_TARGET");
  chosen_target = &kerncheck::fuzz_target(name != nullptr ? name : "");
  // Keeps the arena's descriptor from being given to another file.
  while (fcntl(kerncheck::worker_arena_descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target->exercise({data, data + size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return kerncheck::mutated({data, data + size}, seed).copy(reinterpret_cast<char*>(data), max_size);
}
}
#pragma GCC visibility pop
