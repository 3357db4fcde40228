#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// What the readers of command lines share.
namespace kerncheck {

/// Removes the first word from `text`, and returns it; empty at the end.
std::string_view take_word(std::string_view& text);

/// Whether `word` is one of `words`, which have spaces between them.
bool is_one_of(std::string_view word, std::string_view words);

/// Throws an InputError about `what`.
int64_t parse_integer(std::string_view what, std::string_view text, int64_t lowest, int64_t highest);

}  // namespace kerncheck
