#include <algorithm>

#include "properties/diagnose/smaller_cases.hpp"
#include "properties/fft/strategy.hpp"

namespace kerncheck {
namespace {

struct FftShrinking : ShrinkStrategy {
  using enum Attribute;

  double complexity(const Case& problem) const override {
    const Fft& fft = problem.fft();
    double cost = amount_cost(static_cast<int64_t>(fft.norm)) + static_cast<double>(fft.counted_from_end.count());
    for (const int64_t size : fft.shape) cost += size_cost(size, 1);
    cost += -0.1 * size_cost(transform_size(fft), 1) +
            (fft.axes.empty() ? 2 * feature_cost : 2 * static_cast<double>(fft.axes.size()));
    const int features = (fft.forward == (problem.op == Op::fft_c2r) ? 1 : 0) + (fft.in_place ? 1 : 0) +
                         (values_of(Attribute::last_axes, problem)[0] == 0 ? 1 : 0);
    return cost + feature_cost * features + (std::ranges::is_sorted(fft.axes) ? 0 : 2);
  }

  Settings defaults(Op transform) const override {
    return {{in_place, 0}, {norm, 0}, {negative_axes, 0}, {forward, transform == Op::fft_c2r ? 0 : 1}, {last_axes, 1}};
  }

  Settings plainer_values() const override { return {{broadcast, 0}, {norm, 1}}; }

  std::vector<SizeLever> levers(const Case& problem) const override {
    std::vector<SizeLever> levers;
    add_levers(levers, problem, size);
    return levers;
  }

  void add_size_edits(std::vector<Edit>& edits, const Case& problem) const override {
    add_lowerings(edits, problem, size, 1);
    for (const double value : {2, 3, 4}) edits.push_back(setting(length, value));
    const Fft& fft = problem.fft();
    for (const int64_t axis : fft.axes) {
      edits.emplace_back([=](Draft& draft) { erase(draft.problem.fft().axes, axis); });
      edits.emplace_back([=](Draft& draft) { draft.problem.fft().counted_from_end.reset(axis); });
    }
    if (!fft.axes.empty() && element_count(fft.shape) >= 4) {
      edits.push_back(both(setting(size, 1), setting_at(size, fft.axes.back(), element_count(fft.shape))));
    }
    for (size_t i = 0; i + 1 < fft.axes.size(); ++i) {
      const int64_t merged = fft.shape[fft.axes[i]] * fft.shape[fft.axes.back()];
      // Not for the smallest, where a fault of several axes would turn into another fault of one.
      if (merged > 4)
        edits.push_back(both(setting_at(size, fft.axes.back(), merged),
                             [axis = fft.axes[i]](Draft& draft) { draft.drop_axis(axis); }));
    }
    edits.emplace_back([](Draft& draft) { std::ranges::sort(draft.problem.fft().axes); });
    edits.emplace_back([](Draft& draft) { draft.problem.fft().axes = all_axes(draft.problem.fft().shape.size()); });
  }
};

}  // namespace

const ShrinkStrategy& fft_shrinking = FftShrinking();

}  // namespace kerncheck
