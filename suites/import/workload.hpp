#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "suites/import/layer.hpp"

namespace kerncheck {

/// The distinct cases of some sources, and all in them that the cases do not express.
class Workload {
 public:
  struct Options {
    /// If any: in place of the passes that a source names.
    std::vector<Pass> passes;
    bool has_symmetric_padding = false;
  };

  /// Where something is in a source, such as `shapes:7: ic8ih4oc8kh3`, by what there is to say about it.
  using Remarks = std::map<std::string, std::vector<std::string>>;

  Workload() = default;
  explicit Workload(Options options) : options_(std::move(options)) {}

  /// Adds those passes of the layer. Throws InputError if it is not a valid case.
  void add_layer(const Case& layer, const std::vector<Pass>& passes);
  void add_case(Case problem);
  /// For something that gives no case.
  void leave_out(const std::string& place, const std::string& why) { remark(left_out_, place, why); }
  /// For something whose case differs from it.
  void simplify(const std::string& place, const std::string& how) { remark(simplified_, place, how); }
  /// For what the user should know of a source as a whole.
  void note(std::string text) { notes_.push_back(std::move(text)); }

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] bool is_exact() const { return left_out_.empty() && simplified_.empty(); }
  /// Lists the notes, and what was simplified or left out.
  [[nodiscard]] std::string remarks_text() const;
  /// The counts, as in `23 cases (30 duplicates dropped, 1 left out)`.
  [[nodiscard]] std::string summary() const;

 private:
  void remark(Remarks& remarks, const std::string& place, const std::string& text);

  Options options_;
  std::vector<Case> cases_;
  std::unordered_set<std::string> identities_;
  int64_t duplicates_ = 0;
  Remarks left_out_;
  Remarks simplified_;
  std::set<std::pair<std::string, std::string>> remarked_;
  std::vector<std::string> notes_;
};

}  // namespace kerncheck
