#pragma once

#include <span>
#include <vector>

#include "backends/worker/passes/pass.hpp"

namespace kerncheck::passes {

/// Passes that a worker runs in order on its device, with one upload before them and one download after.
class Batch {
 public:
  void add(const Pass& pass) { passes_.push_back(pass); }
  void use_own_arena(int64_t bytes) { header_.own_arena_bytes = bytes; }

  Stretch input(const std::ranges::contiguous_range auto& values) { return input_of(std::as_bytes(std::span(values))); }
  /// The number 1, as an f64.
  Stretch one();
  Stretch output(int64_t bytes);
  Stretch scratch(int64_t bytes);

  void write(int file, int64_t place) const;
  /// Reads what the worker has made of it.
  void read_back(int file, int64_t place);

  [[nodiscard]] const BatchHeader& header() const { return header_; }

  template <class T>
  [[nodiscard]] std::span<const T> result(const Stretch& output) const {
    return {reinterpret_cast<const T*>(output_.data() + output.offset), output.bytes / sizeof(T)};
  }

 private:
  Stretch input_of(std::span<const std::byte> bytes);

  BatchHeader header_;
  std::vector<Pass> passes_;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  Stretch one_;
};

}  // namespace kerncheck::passes
