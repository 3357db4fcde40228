#pragma once

#include <rapidcheck/Random.h>

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <span>
#include <vector>

namespace kerncheck {

/// Draws from RapidCheck's random source with integer arithmetic alone: the standard library's distributions differ
/// between implementations. Never draw twice among one call's arguments, whose order is the compiler's choice.
class Rng {
 public:
  explicit Rng(const rc::Random& random) : random_(random) {}

  /// Both ends included.
  int64_t between(int64_t lowest, int64_t highest) {
    return lowest + static_cast<int64_t>(random_.next() % static_cast<uint64_t>(highest - lowest + 1));
  }

  bool percent(int64_t chance) { return between(0, 99) < chance; }

  auto one_of(const std::ranges::random_access_range auto& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  void shuffle(std::ranges::random_access_range auto& items) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[between(0, i)]);
  }

  uint32_t seed() { return static_cast<uint32_t>(random_.next()); }

 private:
  rc::Random random_;
};

}  // namespace kerncheck
