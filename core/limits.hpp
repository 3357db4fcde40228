#pragma once

#include <cstddef>
#include <cstdint>

// What input may ask for. docs/cases.md lists these.
namespace kerncheck {

constexpr size_t largest_file_bytes = size_t{512} << 20U;
/// A record has all of its tensors on one line.
constexpr size_t longest_line_bytes = size_t{128} << 20U;
constexpr size_t longest_csv_row_bytes = size_t{1} << 20U;
constexpr size_t most_cases_in_file = 1'000'000;
/// Real files nest 6 deep. Copying or printing a far deeper value would overflow the stack.
constexpr size_t deepest_json_nesting = 64;

// Anywhere in JSON. A report may quote all that a worker can say in one answer, and list each element of a tensor.
constexpr size_t longest_json_string_bytes = size_t{16} << 20U;
constexpr size_t longest_json_list = size_t{1} << 23U;
constexpr size_t most_json_values = size_t{1} << 26U;

// In a case or a known finding, which are copied, sent and printed many times over.
constexpr size_t longest_field_bytes = size_t{64} << 10U;
constexpr size_t longest_field_list = size_t{1} << 16U;
/// A finding keeps at most a fifth of this.
constexpr size_t most_stored_calls = 100'000;
constexpr int64_t most_trial_rounds = 1'000'000;

// An extent times a step must fit 64 bits, and so must the bytes of a tensor.
constexpr int64_t largest_extent = int64_t{1} << 40;
constexpr int64_t largest_step = int64_t{1} << 20;
constexpr int64_t most_tensor_elements = int64_t{1} << 48;

}  // namespace kerncheck
