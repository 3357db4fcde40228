#pragma once

#include "hunt/bisect/criterion.hpp"

namespace kerncheck {

struct SearchOrder {
  Commit good;
  Commit bad;
  /// Whether `bad` is the older, and the commit that mended it is looked for.
  bool seeks_fix = false;
  bool first_parent = false;
  BuildRecipe recipe;
};

struct SearchResult {
  /// The two ends, and then each commit that was tried.
  std::vector<SearchStep> steps;
  /// The commit that made the change. If it may be any of several: the first that is known to have it, and then the
  /// skipped ones before it.
  std::vector<Commit> suspects;
};

/// Drives `git bisect` in a scratch worktree, and tells each step as it is made. Throws InputError if an end is not
/// what the order says.
SearchResult search_history(const Repository& repository, const SearchOrder& order, Criterion& criterion,
                            const std::function<void(const SearchStep&)>& tell);

std::string step_text(const SearchStep& step);

/// The criterion's explanation, and the commit or the range.
std::string search_text(const SearchOrder& order, const Criterion& criterion, const SearchResult& result);

std::string search_json(const SearchOrder& order, const Criterion& criterion, const SearchResult& result);

}  // namespace kerncheck
