#pragma once

#include <span>

#include "core/json.hpp"

namespace kerncheck {

/// Several calls of one plan in one `run` request, as a request and its answer cost more than a small case's call.
///
/// Before each call, the worker copies a frame over the arena. After it, it copies the arena to the call's result, and
/// goes on. It does not go on after the last call, nor after one that it has anything to say about. So the answer and
/// the arena are always those of the latest call, as they are for a single one, even if the worker dies in it.
/// A device keeps the results until the series ends, so they are lost if a call spoils it.
///
/// Places are in bytes from the start of the arena's file.
struct Series {
  int64_t arena_bytes = 0;
  /// For each call, the place of a copy of the arena that holds its inputs.
  std::vector<int64_t> frames;
  /// The place of the worker's notes of how far it has come. The results follow them.
  int64_t results = 0;

  [[nodiscard]] int64_t result_place(int64_t call) const;
  [[nodiscard]] int64_t file_bytes() const { return result_place(std::ssize(frames) - 1); }

  /// The index of the call that the worker has come to. A kernel may have overwritten it, but it is still an index.
  [[nodiscard]] int64_t latest_call(std::span<std::byte> file) const;
  void set_latest_call(std::span<std::byte> file, int64_t call) const;
  /// Whether the calls before the latest have their results in the file.
  [[nodiscard]] bool has_results(std::span<std::byte> file) const;
  void set_has_results(std::span<std::byte> file, bool has) const;
};

/// As keys to add to the text of a request.
std::string series_keys(const Series& series);
/// Throws InputError if it reaches outside the file.
Series series_from_json(const Json& request, int64_t arena_bytes, int64_t file_bytes);

}  // namespace kerncheck
