#include "hunt/bisect/criterion.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "hunt/bisect/fingerprint.hpp"
#include "ops/trial_json.hpp"
#include "reports/atomic_file.hpp"
#include "reports/finding_text.hpp"
#include "reports/stored_report.hpp"
#include "reports/terminal_text.hpp"

namespace kerncheck {
namespace {

/// Calls `use` on the backend, started in a build's folder. That stays the current one, as a worker may start again.
void with_backend(const Build& build, const Subject& subject, const std::function<void(TrialRunner&)>& use) {
  const CurrentFolder folder(build.folder);
  std::optional<Backend> backend;
  const auto refuse = [&](const std::string& cause) {
    const std::filesystem::path log = build.file("-load.log");
    write_atomically(log, terminal_text(cause + "\n"));
    return Untestable(
        fmt::format("its backend does not load: {}; see {}", cause.substr(0, cause.find('\n')), log.string()));
  };
  try {
    backend.emplace(locate_backend(subject.backend, subject.environment), subject.timeout);
    TrialRunner trial_runner(*backend, {});
    use(trial_runner);
  } catch (const InputError& error) {
    if (backend) throw;
    throw refuse(error.what());
  } catch (const BackendUnavailable& error) {
    if (backend) throw Untestable(fmt::format("its backend could not be started again: {}", error.what()));
    throw refuse(error.what());
  }
}

class FindingCriterion : public Criterion {
 public:
  FindingCriterion(Subject subject, FindingSearch search) : subject_(std::move(subject)), search_(std::move(search)) {}

  [[nodiscard]] std::string_view noun() const override { return "finding"; }
  [[nodiscard]] std::string explanation() const override { return confirmed_.front().text + others_; }
  [[nodiscard]] std::filesystem::path report() const override { return confirmed_.front().report; }

  void verify(const Ends& ends) override {
    const Build bad = ends.build_bad();
    study_bad_end(bad);
    const Build good = ends.build_good();
    const Observation at_good_end = study_good_end(good);
    ends.tell({bad.commit, {CommitVerdict::bad, confirmed_.front().print.description()}});
    ends.tell({good.commit, at_good_end});
  }

  Observation observe(const Build& build) override {
    const Fingerprint& print = confirmed_.front().print;
    Observation seen;
    with_backend(build, subject_, [&](TrialRunner& trial_runner) {
      seen = search_.counts_any_failure ? print.any_failure(trial_runner) : print.compare(trial_runner);
    });
    return seen;
  }

 private:
  /// A finding that the bad end has.
  struct ConfirmedFinding {
    Fingerprint print;
    std::string text;
    std::filesystem::path report;
  };

  ChildResult run_on(const Build& build, std::vector<std::string> arguments, const std::string& report) const {
    arguments.insert(arguments.end(), {"--backend=" + subject_.backend, "--json=" + report});
    for (const std::string& setting : subject_.environment) arguments.push_back("--backend-env=" + setting);
    return run_kerncheck(build, subject_, std::move(arguments));
  }

  std::vector<StoredFinding> found_by_check(const Build& bad) const {
    std::vector<std::string> arguments = search_.check_arguments;
    arguments.insert(arguments.begin(), "check");
    const std::string report = bad.file("-check.json");
    if (run_on(bad, arguments, report).status == 1) return read_findings(report);
    throw InputError(fmt::format("check finds nothing wrong at --bad ({}); name a finding, or give it more --cases",
                                 bad.commit.title()));
  }

  /// Adds it to the confirmed findings, or says why not.
  std::string confirm(const Build& bad, const StoredFinding& candidate, size_t number) {
    const std::string trial = bad.file(fmt::format("-trial-{}.json", number));
    const std::string report = bad.file(fmt::format("-finding-{}.json", number));
    write_atomically(trial, to_text(trial_to_json(candidate.trial)) + "\n");
    run_on(bad, {"replay", trial}, report);
    const AccuracyReport replayed = read_stored_report(report).report.accuracy();
    if (replayed.findings.empty()) return "the case passes there";
    StoredFinding diagnosed{replayed.findings.front(), true};
    diagnosed.original = candidate.original;
    std::optional<Fingerprint> print;
    with_backend(bad, subject_, [&](TrialRunner& runner) { print = Fingerprint::take(runner, diagnosed); });
    if (!print) return "the case failed there once, and then passed, so it cannot guide a search";
    if (!search_.counts_any_failure && !print->agrees_with(candidate)) {
      return fmt::format("the case fails there in another way ({}); with --any-failure that counts too",
                         print->description());
    }
    confirmed_.push_back({*print, finding_text(replayed, 0, {}), report});
    return "";
  }

  void study_bad_end(const Build& bad) {
    std::string objection;
    try {
      if (search_.candidates.empty()) search_.candidates = found_by_check(bad);
    } catch (const Untestable& error) {
      throw InputError(fmt::format("--bad ({}) cannot be checked: {}", bad.commit.title(), error.what()));
    }
    for (size_t i = 0; i < search_.candidates.size(); ++i) {
      try {
        objection = confirm(bad, search_.candidates[i], i);
      } catch (const Untestable& error) {
        objection = error.what();
      }
    }
    if (confirmed_.empty())
      throw InputError(fmt::format("--bad ({}) does not show the finding: {}", bad.commit.title(), objection));
  }

  /// Keeps the confirmed findings that the good end lacks.
  Observation study_good_end(const Build& good) {
    std::vector<ConfirmedFinding> lacking;
    Observation told;
    try {
      with_backend(good, subject_, [&](TrialRunner& trial_runner) {
        for (ConfirmedFinding& finding : confirmed_) {
          const Observation seen = search_.counts_any_failure ? finding.print.any_failure(trial_runner)
                                                              : finding.print.learn_absence(trial_runner);
          if (lacking.empty()) told = seen;
          if (seen.verdict == CommitVerdict::good) lacking.push_back(std::move(finding));
        }
      });
    } catch (const Untestable& error) {
      throw InputError(fmt::format("--good ({}) cannot be tested: {}", good.commit.title(), error.what()));
    }
    if (lacking.empty()) {
      throw InputError(fmt::format("--good ({}) {}: {}", good.commit.title(),
                                   told.verdict == CommitVerdict::bad ? "has the finding too" : "cannot be tested",
                                   told.remark));
    }
    confirmed_ = std::move(lacking);
    for (size_t i = 1; i < confirmed_.size(); ++i)
      others_ += fmt::format("another finding that only --bad has, for a search of its own: {}\n",
                             confirmed_[i].report.string());
    return told;
  }

  Subject subject_;
  FindingSearch search_;
  std::vector<ConfirmedFinding> confirmed_;
  std::string others_;
};

}  // namespace

std::unique_ptr<Criterion> finding_criterion(Subject subject, FindingSearch search) {
  return std::make_unique<FindingCriterion>(std::move(subject), std::move(search));
}

}  // namespace kerncheck
