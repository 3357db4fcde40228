#pragma once

#include "core/json.hpp"

namespace kerncheck {

/// Like parse_json, for a text that starts on that line of its file. An error on a later line names it.
Json parse_json_at(std::string_view text, int64_t first_line);

/// Throws an InputError, which starts with the key, if `value` has a text or a list that is too long for a field.
void check_field_sizes(const Json& value, std::string_view key);

/// Or with a list of objects, after any comments.
bool starts_with_json_object(std::string_view text);

/// Of the string in double quotes, or of the comment (`#`, `//` or `/* */`), that starts `text`; else 0.
size_t json_string_length(std::string_view text);
size_t json_comment_length(std::string_view text);

}  // namespace kerncheck
