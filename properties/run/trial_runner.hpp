#pragma once

#include <algorithm>

#include "backends/worker/backend.hpp"
#include "properties/judge/judge.hpp"
#include "properties/judge/probe_data.hpp"
#include "properties/run/plan.hpp"
#include "reports/records/claim.hpp"
#include "reports/records/crash_site.hpp"

namespace kerncheck {

/// The calls that a worker had had at some time, oldest first. It costs nothing until they are asked for.
struct History {
  std::shared_ptr<const std::vector<Trial>> log;
  size_t count = 0;

  [[nodiscard]] std::vector<Trial> last(size_t wanted) const {
    return {log->data() + count - std::min(wanted, count), log->data() + count};
  }
};

/// Some elements of an output that is too large to keep.
struct OutputSample {
  Probe probe = Probe::rounding;
  std::vector<int64_t> indices;
  Values got;
};

struct Failure {
  FindingKind kind = FindingKind::wrong_result;
  std::string message;
  std::string backend_output;
  CrashSite site;
  /// The data that it happened on. Null if it came before any run.
  std::shared_ptr<const Judge> judge;
  /// If that data had only the constant inputs of the plan's call before: the data of that call.
  std::shared_ptr<const Judge> call_before;
  /// If the run gave an output.
  Values got;
  std::vector<int64_t> wrong;
  /// The probes that the plan had passed before.
  std::vector<Probe> passed_probes;
  History history;
  /// For a large case, in place of `judge` and `got`.
  std::optional<OutputSample> sample;
  std::optional<EdgeRead> edge_read;
  /// If it came after the probes, from the trial's `uses`: the number of that call of its plan.
  int64_t plan_use = 0;
};

/// What became of one trial on one algorithm.
struct Outcome {
  std::optional<std::string> refusal;
  std::optional<Failure> failure;
  /// Nameless if the backend offered none.
  Algorithm algorithm{.name = ""};
  std::string route;
  /// The worst over the probes that round.
  std::optional<ErrorMeasures> errors;
  Check check = Check::full;
  std::optional<OutputRounding> output_rounding;
  std::optional<RequantizationSet> requantizations;
  /// If it passed by the arithmetic that it declares, but not by the one that its library promises: how it failed that.
  std::optional<Failure> broken_promise;
  /// What the backend said of its plan: a JSON object, or empty.
  std::string plan;
  /// With a refusal: whose it was.
  Omission omission = Omission::refused;
  /// The calls of the plan that were answered with an output, and whether one had the probe of that name.
  int64_t runs = 0;
  bool had_non_finite = false;
  bool had_guard_pages = false;
  bool had_plan_reuse = false;
};

struct TrialRun {
  Trial trial;
  std::vector<Outcome> outcomes;

  [[nodiscard]] bool was_refused() const {
    return std::ranges::all_of(outcomes, [](const Outcome& outcome) { return outcome.refusal.has_value(); });
  }
};

/// A trial that failed, and how.
struct FailingTrial {
  Trial trial;
  Outcome outcome;

  [[nodiscard]] const Case& problem() const { return trial.problem; }
  [[nodiscard]] const Failure& failure() const { return outcome.failure.value(); }
  [[nodiscard]] FindingKind kind() const { return failure().kind; }
};

struct TrialRunnerOptions {
  /// Whether a trial that names no probe gets that one too.
  bool non_finite = false;
  /// In bytes. By default, most of the machine's.
  std::optional<double> most_memory;
};

/// Most of the machine's, in bytes.
double default_most_memory();

/// The end of each tensor that meets an unmapped page, in a trial with this seed.
TensorEnd unmapped_end_of(uint32_t data_seed);

/// For a trial that is judged in full: the data and right answer of one probe.
Judge drawn_judge(const Trial& trial, ProbeOrder order);

/// Runs trials on a backend, with every hazard check, and judges what comes back.
class TrialRunner {
 public:
  TrialRunner(Backend& backend, const TrialRunnerOptions& options)
      : TrialRunner(backend, options, backend.description().constant) {}

  /// One outcome for each algorithm that the trial asks for, and always at least one.
  std::vector<Outcome> examine(const Trial& trial);
  /// If its algorithm is refused, with the backend's choice: it may come from a backend or a version that had others.
  TrialRun examine_stored(Trial trial);

  Plan& plan() { return plan_; }
  /// From now on, the rounding probe has this seed's values in the constant inputs, so that it needs no new plan.
  void hold_constants(uint32_t data_seed) { constants_seed_ = data_seed; }
  /// The order, with those values in it.
  [[nodiscard]] ProbeOrder with_held_constants(ProbeOrder order) const;
  /// As `succeeded`, for a reply of `plan()`.
  bool is_prepared(const Reply& reply, Outcome& outcome);

  /// Judges the plan that is open, and leaves it so. `run` makes each call.
  Outcome examine_plan(const Trial& trial, const Algorithm& algorithm, std::function<Reply()> run);
  /// The same at less cost, for a plan like one that has passed: one probe, or a projection.
  Outcome reexamine_plan(const Case& problem, uint32_t data_seed, const Algorithm& algorithm,
                         std::function<Reply()> run);

  /// Why judging the trial would take too much memory, if it would.
  [[nodiscard]] std::optional<std::string> exceeds_memory(const Trial& trial) const;
  /// False, with the outcome's refusal or failure set, unless the reply is ok.
  bool succeeded(const Reply& reply, Outcome& outcome);

  /// The output for the trial's inputs, unjudged. Without one, the outcome says why.
  std::pair<Outcome, Values> evaluate(const Trial& trial);

  Backend& backend() { return backend_; }
  /// One like this, on another backend.
  [[nodiscard]] TrialRunner alike(Backend& backend) const { return {backend, options_}; }
  /// One that treats the backend as if it had declared these inputs constant.
  [[nodiscard]] TrialRunner with_constants(Roles roles) const { return {backend_, options_, std::move(roles)}; }

 private:
  TrialRunner(Backend& backend, const TrialRunnerOptions& options, Roles constant)
      : backend_(backend), options_(options), plan_(backend, std::move(constant)) {}

  class Judges;
  class PlanCalls;
  enum class Stage { supports, prepare, run };

  void remember_accepted(const Trial& trial, const Outcome& outcome);
  /// Makes the refusal a failure if the backend now also refuses a case that it has run.
  void check_refusal(const Case& problem, Outcome& outcome);
  Reply offer_again(const Trial& accepted, Stage last);
  std::optional<Values> evaluate_unchecked(const Trial& trial, Outcome& outcome);
  /// With its tensors kept on the device, if that pays and works.
  std::vector<Outcome> examine_alone(const Trial& trial, bool plan_is_kept, bool keeps_plan);
  std::vector<Outcome> examine_once(const Trial& trial, bool plan_is_kept, bool keeps_plan);
  [[nodiscard]] bool stays_on_device(const Trial& trial);
  /// What the worker had been given before the latest trial.
  [[nodiscard]] History history() const { return {log_, log_->empty() ? 0 : log_->size() - 1}; }
  [[nodiscard]] std::vector<Outcome> with_history(std::vector<Outcome> outcomes) const;
  void run_probes(const Trial& trial, Judges& judges, Outcome& outcome);
  static std::shared_ptr<const Judge> judge_of(Judges& judges, const ProbeOrder& order);
  static void make_judges(Judges& judges, std::span<const ProbeOrder> orders);
  [[nodiscard]] ProbeOrder order_of(const Trial& trial, Probe probe, const Algorithm& algorithm) const;
  /// Each probe needs a plan of its own if some inputs are constant. This gives the rounding probe's plan new values in
  /// the other inputs. Nothing for any other probe, or if one plan has them all.
  [[nodiscard]] std::optional<ProbeOrder> for_same_plan(const Trial& trial, ProbeOrder order) const;
  void reuse_plan(const Trial& trial, Judges& judges, Outcome& outcome);
  void blame_late_refusal(Outcome& outcome);
  void hold_to_promise(const Trial& trial, Judges& judges, Outcome& outcome);
  void run_large_probes(const Trial& trial, Outcome& outcome);
  [[nodiscard]] std::optional<std::string> exceeds_memory(const Case& problem, bool as_large) const;
  /// Chooses how the trial's tensors are mapped. Gives its refusal if they cannot be.
  std::optional<Outcome> set_up_memory(const Trial& trial, bool as_large);
  /// One more plan and call, if some tensor could have ended at an unmapped page and did not.
  void run_with_ends_unmapped(const Trial& trial, Judges& judges, Outcome& outcome);
  void note_stray_access();
  /// When a plan has had its last call.
  void blame_stray_access(Outcome& outcome);
  void blame_illegal_address(Failure& failure);
  /// Runs what is in the arena. False, with the outcome's refusal or failure set, unless the call went well.
  bool call(bool concurrent, Outcome& outcome, bool resident = false);
  /// The same, for the reply to a call that has been made.
  bool went_well(const Reply& reply, bool concurrent, Outcome& outcome);
  /// For a call that went well or was refused, as a kernel may have written before it refused.
  std::optional<Values> output_of(Arena::Collected&& collected, Outcome& outcome);
  /// Gives the output, or sets the outcome's refusal or failure.
  std::optional<Values> run_once(const Operands& inputs, bool concurrent, Outcome& outcome);
  Failure explain(const Judge& judge, const Judgement& judgement, const Values& got, const Trial& trial);

  Backend& backend_;
  TrialRunnerOptions options_;
  Plan plan_;
  std::optional<uint32_t> constants_seed_;
  /// Only ever added to, or replaced, as a History may refer to it.
  std::shared_ptr<std::vector<Trial>> log_ = std::make_shared<std::vector<Trial>>();
  std::vector<Algorithm> offered_;
  /// Kept here, as a large case has several plans and each starts a new log.
  std::optional<StrayAccess> stray_access_;
  /// How far the latest trial got.
  Stage stage_ = Stage::supports;
  /// A small trial that the backend has run, by op and dtype.
  std::map<std::pair<Op, DType>, Trial> accepted_;
  /// If set, in place of the backend's `run`.
  std::function<Reply()> run_;
};

}  // namespace kerncheck
