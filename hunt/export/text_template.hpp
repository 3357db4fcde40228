#pragma once

#include <string>
#include <string_view>

#include "core/json.hpp"

namespace kerncheck {

/// `text` with each `${name}` replaced by that entry of `facts`, whose further lines are indented like its first. A
/// line break at the very start is dropped. At the start of a line there may be:
///
///     [a !b c|d] text         keeps the text if a holds, b does not, and c or d does. All but false and "" hold.
///     [if a !b] ... [end]     the same for the lines between. Such blocks do not nest.
///     [each list] ... [end]   repeats the lines between for each object in the list, with its entries as facts too.
///
/// Throws for a name that is not among the facts.
std::string filled_in(std::string_view text, const Json& facts);

/// Lines of at most `width`, each broken at the last `separator` that fits, where there is one.
std::vector<std::string_view> wrapped(std::string_view text, std::string_view separator, size_t width);

}  // namespace kerncheck
