#pragma once

#include "core/names.hpp"

// The other ways in which people write our names: `float32`, `NHWC`, `dgrad`, `X Shape`.
namespace kerncheck {

/// It counts wherever `name` is among the known names.
struct Spellings {
  std::string_view name;
  /// Folded, with spaces between them.
  std::string_view words;
  /// If the words have no one meaning: what to tell the user.
  std::string_view doubt;
};

/// An enum whose rows lie outside core/ gives their spellings by an overload of this.
std::span<const Spellings> spellings_of(auto /*tag*/) { return {}; }

/// In lower case, and without spaces, hyphens and underscores.
std::string folded(std::string_view text);

/// The position of the name that `text` spells, if it spells one of `known`.
std::optional<size_t> find_spelling(std::string_view text, std::span<const std::string_view> known,
                                    std::span<const Spellings> more = {});

/// The same, or else an InputError about `what` that explains an ambiguous word or suggests the nearest name.
size_t spelled_index(std::string_view what, std::string_view text, std::span<const std::string_view> known,
                     std::span<const Spellings> more = {});

template <class Enum>
Enum parse_spelling(std::string_view what, std::string_view text) {
  return static_cast<Enum>(spelled_index(what, text, names_of(Enum{}), spellings_of(Enum{})));
}

}  // namespace kerncheck
