// The output is gone through in rows. A row only acquits elements: what it doubts goes to the naive loop, which
// decides.

#include "properties/product/fused_check.hpp"

#include <algorithm>
#include <mutex>

#include "core/parallel.hpp"
#include "core/rounding.hpp"
#include "ops/product/family.hpp"
#include "properties/judge/chain_rules.hpp"
#include "properties/judge/sum_rules.hpp"
#include "properties/large/large_run.hpp"
#include "properties/large/rows.hpp"

namespace kerncheck {
namespace {

constexpr int64_t longest_row = 256;
using Row = std::array<double, longest_row>;

/// An honest kernel leaves next to none, and each costs a whole sum.
constexpr size_t most_doubts = 1000;

/// Tensors of the output's shape, in its order in memory, with axes merged wherever all of them allow it.
class RowWalk {
 public:
  /// The first is the output. The last has no data, and strides that count the elements in row-major order.
  explicit RowWalk(std::vector<TensorView> given) : tensors_(given) {
    for (TensorView& tensor : tensors_) tensor.strides.clear();
    for (const int64_t axis : memory_order(given[0].strides)) {
      const int64_t extent = given[0].shape[axis];
      if (extent == 1) continue;
      bool continues = !shape_.empty();
      for (size_t i = 0; continues && i < given.size(); ++i)
        continues = tensors_[i].strides.back() == given[i].strides[axis] * extent;
      if (!continues) shape_.push_back(1);
      shape_.back() *= extent;
      for (size_t i = 0; i < given.size(); ++i) {
        tensors_[i].strides.resize(shape_.size());
        tensors_[i].strides.back() = given[i].strides[axis];
      }
    }
    if (shape_.empty()) shape_ = {1};
    for (TensorView& tensor : tensors_) tensor.strides.resize(shape_.size());
    rows_in_line_ = (shape_.back() + longest_row - 1) / longest_row;
  }

  struct Place {
    Dims at;
    int64_t length = 0;
  };

  [[nodiscard]] int64_t row_count() const { return element_count(shape_) / shape_.back() * rows_in_line_; }

  void locate(int64_t row, Place& place) const {
    place.at.resize(shape_.size());
    place.at.back() = row % rows_in_line_ * longest_row;
    place.length = std::min(longest_row, shape_.back() - place.at.back());
    row /= rows_in_line_;
    for (size_t axis = shape_.size() - 1; axis-- > 0; row /= shape_[axis]) place.at[axis] = row % shape_[axis];
  }

  void load(size_t tensor, const Place& place, Row& row) const {
    const TensorView& view = tensors_[tensor];
    load_row(view.dtype, view.address(place.at), view.strides.back(), place.length, row.data());
  }

  [[nodiscard]] int64_t index_of(const Place& place, int64_t element) const {
    return offset_of(place.at, tensors_.back().strides) + element * tensors_.back().strides.back();
  }

 private:
  std::vector<TensorView> tensors_;
  Dims shape_;
  int64_t rows_in_line_ = 1;
};

/// The rows of one thread.
struct Rows {
  RowWalk::Place place;
  Row got, product, old, bias, scale;
  /// What enters each step, and last what leaves the chain; and each step's operand.
  std::array<Row, most_epilogue_steps + 2> values;
  std::array<Row, most_epilogue_steps + 1> operands;
};

class FusedCheck {
 public:
  FusedCheck(const ProductWindow& whole, const TensorView& product, const ProductForm& form, const DataPlan& plan,
             const Algorithm& algorithm)
      : whole_(whole),
        epilogue_(whole.problem.epilogue()),
        algorithm_(algorithm),
        chain_(pointwise_chain(whole.problem)),
        arithmetic_(whole.problem, algorithm),
        walk_(walked_tensors(product)),
        terms_(static_cast<double>(form.longest_sum) * plan.density),
        is_sum_exact_(epilogue_.steps.empty() && algorithm.kind == AlgorithmClass::direct &&
                      scalar_grid(form.blend) > 0 && arithmetic_.roundoff <= unit_roundoff(DType::f32)) {
    for (const Role role : row_of(whole.problem.op).inputs) unit_ *= plan.distributions[role].unit;
    step_ = epilogue_.alpha.real() * unit_;
  }

  void run() {
    const auto cost = static_cast<int64_t>(8 * longest_row * (1 + chain_.size()));
    parallel_ranges(walk_.row_count(), cost, [&](int64_t first, int64_t last) {
      const auto rows = std::make_unique_for_overwrite<Rows>();
      Findings own;
      for (int64_t row = first; row < last && own.doubts.size() <= most_doubts; ++row) {
        walk_.locate(row, rows->place);
        load_sums(*rows);
        epilogue_.quantization ? check_quantized(*rows, own) : check_chain(*rows, own);
      }
      const std::scoped_lock lock(mutex_);
      found.doubts.insert(found.doubts.end(), own.doubts.begin(), own.doubts.end());
      for (size_t rule = 0; rule < own.against.size(); ++rule)
        found.against[rule] = std::min(found.against[rule], own.against[rule]);
    });
    std::ranges::sort(found.doubts);
  }

  /// Elements, counted in row-major order.
  struct Findings {
    static constexpr int64_t none = INT64_MAX;
    Findings() { against.fill(none); }

    std::vector<int64_t> doubts;
    /// For each rule of requantization, the first that does not follow it.
    std::array<int64_t, RequantizationSet().size()> against{};
  } found;

 private:
  enum Walked : size_t { got_tensor, product_tensor, old_tensor, bias_tensor, scale_tensor, first_operand };

  /// One that the case lacks stands in as the output once more, which merges wherever that does.
  [[nodiscard]] std::vector<TensorView> walked_tensors(const TensorView& product) const {
    const TensorView& output = whole_.output();
    const auto spread = [&](const TensorView& tensor, StepOperand per) {
      if (per == StepOperand::element) return tensor;
      TensorView view{tensor.data, tensor.dtype, output.shape, Dims(output.shape.size())};
      if (per == StepOperand::channel) view.strides[channel_axis(whole_.problem)] = tensor.strides[0];
      return view;
    };
    std::vector<TensorView> tensors(first_operand + chain_.size(), output);
    tensors[product_tensor] = product;
    if (epilogue_.beta != 0.0) tensors[old_tensor] = whole_.old;
    if (epilogue_.bias) tensors[bias_tensor] = spread(whole_.tensors[Role::bias], StepOperand::channel);
    if (const std::optional<Quantization>& quantization = epilogue_.quantization) {
      auto* scales = reinterpret_cast<std::byte*>(const_cast<double*>(quantization->scale.data()));
      tensors[scale_tensor] = spread({scales, DType::f64, {}, {1}},
                                     quantization->scale.size() > 1 ? StepOperand::channel : StepOperand::tensor);
    }
    for (size_t i = 0; i < chain_.size(); ++i) {
      if (chain_[i].has_tensor())
        tensors[first_operand + i] = spread(whole_.tensors[chain_[i].role], chain_[i].operand);
    }
    tensors.push_back({nullptr, DType::u8, output.shape, packed_strides(output.shape)});
    return tensors;
  }

  void load_sums(Rows& rows) const {
    const int64_t length = rows.place.length;
    walk_.load(got_tensor, rows.place, rows.got);
    walk_.load(product_tensor, rows.place, rows.product);
    Row& argument = rows.values[0];
    std::fill_n(argument.begin(), length, 0);
    add_row(argument.data(), rows.product.data(), length, step_);
    if (epilogue_.beta != 0.0) {
      walk_.load(old_tensor, rows.place, rows.old);
      add_row(argument.data(), rows.old.data(), length, epilogue_.beta.real());
    }
    if (!epilogue_.bias) return;
    walk_.load(bias_tensor, rows.place, rows.bias);
    add_row(argument.data(), rows.bias.data(), length, 1);
  }

  void apply_chain(Rows& rows) const {
    const int64_t length = rows.place.length;
    for (size_t i = 0; i < chain_.size(); ++i) {
      const Step& step = chain_[i];
      if (step.has_tensor()) {
        walk_.load(first_operand + i, rows.place, rows.operands[i]);
      } else if (step.operand == StepOperand::step) {
        std::copy_n(rows.values[step.source].begin(), length, rows.operands[i].begin());
      } else {
        std::fill_n(rows.operands[i].begin(), length, step.value);
      }
      std::copy_n(rows.values[i].begin(), length, rows.values[i + 1].begin());
      row_of(step.fn).definition.values(rows.values[i + 1].data(), rows.operands[i].data(), step.upper_bound, length);
    }
  }

  void check_chain(Rows& rows, Findings& own) const {
    apply_chain(rows);
    const Row& want = rows.values[chain_.size()];
    const Row& last_argument = rows.values[chain_.empty() ? 0 : chain_.size() - 1];
    // What the last step and the store are allowed whatever came before. Nearly every element is within that.
    const PointwiseError last = chain_.empty() ? PointwiseError{} : row_of(chain_.back().fn).evaluation_error;
    // A narrow output's place is too wide for a share of the value to tell the right neighbour from the wrong one.
    const bool is_narrow = is_integer(arithmetic_.output) || arithmetic_.has_narrow_output;
    const double of_store = is_narrow ? 0 : unit_roundoff(arithmetic_.output);
    for (int64_t i = 0; i < rows.place.length; ++i) {
      const double surely =
          of_store * std::abs(want[i]) + score_limit * arithmetic_.roundoff * last.at(last_argument[i], want[i]);
      if (std::abs(rows.got[i] - want[i]) <= surely || rows.got[i] == arithmetic_.in_output(want[i])) continue;
      if (!is_within_allowance(rows, i)) own.doubts.push_back(walk_.index_of(rows.place, i));
    }
  }

  /// By the judge's rules, with the least that the sum's magnitudes can be: each of its terms is at least one step.
  [[nodiscard]] bool is_within_allowance(const Rows& rows, int64_t i) const {
    const DType output = arithmetic_.output;
    const double want = rows.values[chain_.size()][i];
    const double product = std::abs(step_ * rows.product[i]);
    const double addends = (epilogue_.bias ? std::abs(rows.bias[i]) : 0) +
                           (epilogue_.beta != 0.0 ? std::abs(epilogue_.beta.real() * rows.old[i]) : 0);
    // A lost term is a whole step. As in a projection, a transform may be a quarter of one off.
    const double quarter = std::abs(step_) / 4;
    const double size = std::abs(step_) * std::sqrt(terms_) + product + addends;
    const double of_sum = is_sum_exact_ ? 0
                                        : std::min(quarter / score_limit + arithmetic_.roundoff * size,
                                                   arithmetic_.roundoff * std::sqrt(terms_ + 2) * size);
    sum_rules::Passes passes{.alpha = epilogue_.alpha,
                             .product = unit_ * rows.product[i],
                             .is_followed = !chain_rules::only_selects(chain_),
                             .is_exact = is_sum_exact_,
                             .keeps_subnormals = algorithm_.keeps_subnormals};
    if (epilogue_.beta != 0.0) passes.scaled_old = epilogue_.beta.real() * rows.old[i];
    if (epilogue_.bias) passes.bias = rows.bias[i];
    reference::ChainValues<double> values{};
    reference::ChainValues<double> operands{};
    for (size_t step = 0; step <= chain_.size(); ++step) values[step] = rows.values[step][i];
    for (size_t step = 0; step < chain_.size(); ++step) operands[step] = rows.operands[step][i];
    const Allowance allowance = chain_rules::carried_through(
        chain_, values, operands,
        {.unit = of_sum,
         .approximation = algorithm_.kind == AlgorithmClass::direct ? 0 : quarter,
         .step_roundings = arithmetic_.has_narrow_output ? sum_rules::step_roundings(output, passes) : 0},
        terms_, arithmetic_);
    const double radius = score_limit * allowance.unit + allowance.granted(algorithm_.output_rounding);
    const double got = rows.got[i];
    const double flushed = is_integer(output) ? 0 : underflow_error(output, algorithm_.keeps_subnormals);
    return allowance.may_overflow || (got == 0 && std::abs(want) <= radius + flushed) ||
           (arithmetic_.in_output(want - radius) <= got && got <= arithmetic_.in_output(want + radius));
  }

  void check_quantized(Rows& rows, Findings& own) const {
    walk_.load(scale_tensor, rows.place, rows.scale);
    const auto zero = static_cast<double>(epilogue_.quantization.value().y_zero_point);
    // The steps are all bounds, so that with the dtype's they come to one clamp.
    std::array bounds{lowest_value(arithmetic_.output), highest_value(arithmetic_.output)};
    for (const Step& step : chain_) {
      const std::array constants{step.value, step.value};
      row_of(step.fn).definition.values(bounds.data(), constants.data(), step.upper_bound, bounds.size());
    }
    for (int64_t i = 0; i < rows.place.length; ++i) {
      const double sum = rows.values[0][i];
      const auto gives_it = [&](reference::Requantizer way) {
        return std::clamp(way(static_cast<int64_t>(sum), rows.scale[i]) + zero, bounds[0], bounds[1]) == rows.got[i];
      };
      if (reference::is_far_from_tie(sum, rows.scale[i]) && gives_it(reference::requantized_exactly)) continue;
      const int64_t index = walk_.index_of(rows.place, i);
      bool follows_some = false;
      for (size_t rule = 0; rule < own.against.size(); ++rule) {
        const bool follows =
            std::ranges::any_of(reference::requantizers_of(static_cast<Requantization>(rule)), gives_it);
        if (!follows) own.against[rule] = std::min(own.against[rule], index);
        follows_some |= follows;
      }
      if (!follows_some) own.doubts.push_back(index);
    }
  }

  const ProductWindow& whole_;
  const ProductEpilogue& epilogue_;
  const Algorithm& algorithm_;
  Steps chain_;
  chain_rules::Arithmetic arithmetic_;
  RowWalk walk_;
  /// From the plain product to the sum, and to alpha times that.
  double unit_ = 1;
  double step_ = 1;
  double terms_;
  /// Whether its data is whole numbers that no honest kernel rounds before the chain, so that a tie has one answer.
  bool is_sum_exact_;
  std::mutex mutex_;
};

}  // namespace

bool needs_plain_product(const Case& problem) {
  return !problem.epilogue().steps.empty() || problem.epilogue().quantization ||
         is_fp8(dtype_of(problem, output_role(problem.op)));
}

LargeJudgement judge_by_plain_product(const ProductProjecting& family, const ProductWindow& whole, const DataPlan& plan,
                                      const Algorithm& algorithm, uint64_t key) {
  const std::optional<TensorView> product = proven_plain_product(family, whole, plan, key);
  if (!product) return {.covers_all = false};
  FusedCheck check(whole, *product, family.form_of(whole.problem), plan, algorithm);
  check.run();
  const auto& [doubts, against] = check.found;
  LargeJudgement judgement{.covers_all = doubts.size() <= most_doubts};
  const auto judge = [&](int64_t index, const Algorithm& held_to) {
    judge_window(family.element(whole, coordinates_of(index, whole.output().shape)), Probe::exact, held_to, judgement);
  };
  for (size_t i = 0; i < std::min(doubts.size(), most_doubts) && !judgement.kind; ++i) judge(doubts[i], algorithm);
  if (!whole.problem.epilogue().quantization || judgement.kind) return judgement;

  // The whole output must follow one rule. With a choice, it is held to the one that it follows the longest.
  Algorithm held_to = algorithm;
  if (held_to.requantization == Requantization::any)
    held_to.requantization = static_cast<Requantization>(std::ranges::max_element(against) - against.begin());
  if (const int64_t first = against[static_cast<size_t>(held_to.requantization)]; first != FusedCheck::Findings::none)
    judge(first, held_to);
  RequantizationSet& rules = judgement.requantizations.emplace();
  for (size_t rule = 0; rule < against.size(); ++rule) rules[rule] = against[rule] == FusedCheck::Findings::none;
  return judgement;
}

}  // namespace kerncheck
