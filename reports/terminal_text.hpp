// What stands between a backend's words and a terminal or a CI runner, which would obey some of them.
#pragma once

#include <string>
#include <string_view>

namespace kerncheck {

/// Spells out a letter of whatever a CI runner takes for a command in a log, such as `::error::` at the start of a
/// line. Within a JSON string that leaves the meaning as it is.
std::string without_runner_commands(std::string_view text);

/// Stands for the escape character in a colour of Palette's. It is random, so that no backend can print it.
const std::string& colour_mark();

/// Visible, and without a runner's commands, but with Palette's colours.
std::string terminal_text(std::string_view text);

}  // namespace kerncheck
