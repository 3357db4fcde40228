#include "properties/conv/draw_conv.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/conv/real_layers.hpp"

namespace kerncheck {
namespace {

// In multiply-adds. The naive reference sets the pace, so most cases stay small; a few get room for whole tiles.
constexpr int64_t usual_conv_work = 4'000;
constexpr int64_t roomy_conv_work = 100'000;
constexpr int64_t most_conv_work = 400'000;

/// A layer's filter or step up to this length is the same on each axis of a case that has more of them.
constexpr int64_t longest_repeated = 7;

/// The extents whose product is a convolution's work.
struct ConvSizes {
  int64_t batch = 1;
  int64_t groups = 1;
  /// In each group.
  int64_t channels = 1;
  int64_t filters = 1;
  Dims taps;
  Dims outputs;
};

class ConvGenerator {
 public:
  ConvGenerator(Chooser& choose, Case& problem)
      : choose_(choose),
        features_(choose.features),
        layer_(choose.request.workload),
        problem_(problem),
        conv_(problem.conv()) {}

  void draw() {
    rank_ = std::clamp<int64_t>(choose_.integer(Attribute::rank, 1 + features_.level(Factor::rank), 1), 1,
                                max_spatial_rank);
    const Dims taps = layer_ != nullptr ? layer_taps() : Dims{};
    const bool has_square_layer = !taps.empty() && std::ranges::count(taps, taps[0]) == std::ssize(taps) &&
                                  !is_too_long_to_repeat(std::max(layer_->window.stride, layer_->window.dilation));
    is_square_ = choose_.named(Attribute::square, taps.empty() ? choose_.percent(40) : has_square_layer);
    empty_ = features_.level<EmptyLevel>(Factor::empty);
    if (choose_.named(Attribute::empty, empty_ != EmptyLevel::none) != (empty_ != EmptyLevel::none)) {
      empty_ = empty_ == EmptyLevel::none ? static_cast<EmptyLevel>(choose_.between(1, 3)) : EmptyLevel::none;
    }
    const ConvSizes sizes = choose_.request.keeps_sizes ? real_sizes(taps) : small_sizes(taps);
    draw_channels(sizes);
    draw_padding_rule();
    if (choose_.request.extension > Extension::fp8 && !is_transposed()) {
      const bool repeats = choose_.wishes(Extension::padding_mode);
      conv_.padding_mode =
          choose_.named(Attribute::padding_mode, static_cast<PaddingMode>(repeats ? choose_.between(1, 3) : 0));
    }
    for (size_t axis = 0; axis < rank_; ++axis) draw_axis(axis, sizes);
    resolve_padding(problem_);
    conv_.mode = choose_.named(Attribute::mode, features_.level<Mode>(conv_factor::mode));
    const bool flipkernel = choose_.named(Attribute::flipkernel, conv_.mode == Mode::cross_correlation);
    conv_.mode = flipkernel ? Mode::cross_correlation : Mode::convolution;
    conv_.layout = choose_.named(Attribute::layout, features_.level<Layout>(conv_factor::layout));
    draw_epilogue(choose_, problem_);
  }

 private:
  int64_t wished_taps() {
    const auto level = features_.level<TapLevel>(conv_factor::taps);
    if (level == TapLevel::small) return choose_.one_of({1, 1, 2, 2, 3, 3, 3, 4, 5});
    if (level != TapLevel::wide) return level == TapLevel::one ? 1 : 3;
    return rank_ == 1 ? choose_.one_of({7, 8, 9, 11, 16, 17, 33, 65}) : choose_.one_of({1, 5, 7, 7, 9, 11});
  }

  /// On another number of axes a short filter is as wide on each, and a long one lies along one of them.
  Dims layer_taps() {
    const auto level = features_.level<TapLevel>(conv_factor::taps);
    if (level == TapLevel::one || level == TapLevel::three) return Dims(rank_, wished_taps());
    Dims taps = layer_->window.taps;
    if (const int64_t most = std::ranges::max(taps); taps.size() != rank_) {
      taps.assign(rank_, most <= longest_repeated ? most : 1);
      taps[choose_.between(0, std::ssize(taps) - 1)] = most;
    }
    for (int64_t& count : taps) count = level == TapLevel::small ? std::min(count, most_small_taps) : count;
    return taps;
  }

  [[nodiscard]] bool is_too_long_to_repeat(int64_t step) const {
    return step > longest_repeated && rank_ > layer_->window.taps.size();
  }

  /// A long step multiplies the input by its length on each axis that has it. So it stays on as many axes as the layer
  /// has, or is shared out among those of a square window.
  [[nodiscard]] int64_t layer_step(int64_t step, int64_t ConvAxis::*field) const {
    if (!is_too_long_to_repeat(step)) return step;
    const auto own_axes = std::ssize(layer_->window.taps);
    if (is_square_) return std::llround(std::pow(step, static_cast<double>(own_axes) / static_cast<double>(rank_)));
    return std::ranges::count(conv_.axes, step, field) < own_axes ? step : 1;
  }

  /// With fewer outputs, the first tap would meet nothing but padding.
  void use_every_tap(ConvSizes& sizes, size_t axis) const {
    const Window& window = layer_->window;
    const int64_t low = padding_of(window, ConvAxis{.dilation = window.dilation}.span(sizes.taps[axis]))[0];
    sizes.outputs[axis] = std::max(sizes.outputs[axis], 1 + (low + window.stride - 1) / window.stride);
  }

  ConvSizes real_sizes(const Dims& taps) {
    const Dims& counts = layer_->counts;
    ConvSizes sizes{counts[0], counts[1], counts[2], counts[3], taps, spread_over(layer_->extents, rank_)};
    if (!features_.has(conv_factor::groups) || !choose_.permits(Attribute::groups, static_cast<double>(sizes.groups))) {
      // As wide as the layer, but with one group's filters, so that it is no more work.
      sizes.channels *= std::exchange(sizes.groups, 1);
    }
    const bool is_depthwise = choose_.named(Attribute::depthwise, sizes.groups > 1 && sizes.channels == 1);
    if (is_depthwise && sizes.channels > 1)
      sizes = {sizes.batch, sizes.groups * sizes.channels, 1, 1, taps, sizes.outputs};
    const auto fit = [&](int64_t& size, Factor factor) {
      size = choose_.real_size_at(features_.level<SizeLevel>(factor), size);
    };
    fit(sizes.batch, Factor::batch);
    fit(is_depthwise ? sizes.groups : sizes.channels, conv_factor::channels);
    if (!is_depthwise) fit(sizes.filters, conv_factor::filters);
    for (size_t axis = 0; axis < rank_; ++axis) {
      fit(sizes.outputs[axis], conv_factor::sizes);
      use_every_tap(sizes, axis);
    }
    return sizes;
  }

  ConvSizes small_sizes(const Dims& taps) {
    ConvSizes sizes{.taps = Dims(rank_, 1), .outputs = Dims(rank_, 1)};
    std::vector<WishedSize> wishes;
    const auto wish = [&](int64_t& value, LongLevel lengthened_by, SizeLevel level, int64_t small) {
      const bool is_long =
          lengthened_by != LongLevel::none && features_.level<LongLevel>(Factor::long_axis) == lengthened_by;
      value = is_long ? choose_.long_size() : choose_.size_at(level, small);
      wishes.push_back({&value, is_long || level != SizeLevel::small});
    };
    wish(sizes.batch, LongLevel::batch, features_.level<SizeLevel>(Factor::batch), 3);

    const auto grouping = features_.level<GroupLevel>(conv_factor::groups);
    const auto channel_level = features_.level<SizeLevel>(conv_factor::channels);
    if (choose_.named(Attribute::depthwise, grouping == GroupLevel::depthwise)) {
      wish(sizes.groups, LongLevel::channels, channel_level, 5);
      sizes.filters = choose_.one_of({1, 1, 1, 2, 3});
      wishes.push_back({&sizes.filters, false});
    } else {
      if (grouping == GroupLevel::several) sizes.groups = choose_.one_of({2, 2, 3, 4});
      wishes.push_back({&sizes.groups, true});
      wish(sizes.channels, LongLevel::channels, channel_level, 5);
      if (layer_ != nullptr && layer_->counts[2] <= most_first_layer_channels) sizes.channels = layer_->counts[2];
      // Fast paths want both counts round.
      const bool both_round = channel_level == SizeLevel::round && choose_.percent(40);
      wish(sizes.filters, LongLevel::filters,
           both_round ? SizeLevel::round : features_.level<SizeLevel>(conv_factor::filters), 5);
    }

    const auto size_level = features_.level<SizeLevel>(conv_factor::sizes);
    const size_t wide_axis = choose_.percent(50) ? rank_ - 1 : choose_.between(0, std::ssize(sizes.taps) - 1);
    for (size_t axis = 0; axis < rank_; ++axis) {
      const bool is_wide = axis == wide_axis || (size_level == SizeLevel::round && rank_ == 2);
      wish(sizes.outputs[axis], axis == wide_axis ? LongLevel::size : LongLevel::none,
           is_wide ? size_level : SizeLevel::small, rank_ == 1 ? 12 : 7);
      if (layer_ != nullptr && is_wide) {
        // A few tiles of outputs, and every remainder.
        sizes.outputs[axis] = choose_.between(2, 9);
        wishes.back().matters = true;
      }
      sizes.taps[axis] = !taps.empty() ? taps[axis] : is_square_ && axis > 0 ? sizes.taps[0] : wished_taps();
      wishes.push_back({&sizes.taps[axis], true});
    }
    trim_sizes(wishes, choose_.percent(2) ? roomy_conv_work : usual_conv_work, layer_ != nullptr ? 2 : 6,
               most_conv_work);
    for (size_t axis = 0; layer_ != nullptr && axis < rank_; ++axis) {
      // A wide dilation needs many, which only one axis can afford.
      if (axis == wide_axis || layer_->window.dilation <= 2) use_every_tap(sizes, axis);
    }
    return sizes;
  }

  void draw_channels(const ConvSizes& sizes) {
    const bool is_depthwise = choose_.requires_that(Attribute::depthwise, true);
    const int64_t wished_groups = is_depthwise ? choose_.integer(Attribute::channels, sizes.groups, 1) : sizes.groups;
    const int64_t groups = std::max<int64_t>(1, choose_.integer(Attribute::groups, wished_groups, 1));
    const auto count = [&](Attribute attribute, int64_t wish, EmptyLevel emptied_by) {
      const bool may_be_empty = empty_ == emptied_by;
      const int64_t chosen = choose_.integer(attribute, may_be_empty ? 0 : wish * groups, 1, 0,
                                             [&](int64_t n) { return n % groups == 0; });
      return chosen / groups * groups;
    };
    const int64_t batch = choose_.integer(Attribute::batch, empty_ == EmptyLevel::batch ? 0 : sizes.batch, 1);
    const int64_t channels = count(Attribute::channels, sizes.channels, EmptyLevel::channels);
    const int64_t filters = count(Attribute::filters, sizes.filters, EmptyLevel::filters);
    conv_.groups = groups;
    conv_.x_shape = {batch, channels};
    conv_.w_shape = is_transposed() ? Dims{channels, filters / groups} : Dims{filters, channels / groups};
  }

  void draw_padding_rule() {
    const auto level = features_.level<PaddingLevel>(conv_factor::padding);
    // A rule may come to padding that the domain excludes, so it is wished for only where that is unlikely.
    const bool is_same = level == PaddingLevel::same && choose_.permits(Attribute::padding, 1);
    const bool is_valid = level == PaddingLevel::valid && choose_.permits(Attribute::padding, 0);
    const int wish = is_same ? 1 : 2 * static_cast<int>(is_valid);
    const int rule = choose_.named(Attribute::named_padding, wish);
    if (rule != 0) conv_.padding_rule = static_cast<PaddingRule>(rule - 1);
  }

  std::array<int64_t, 2> wished_padding(int64_t span) {
    if (layer_ != nullptr && features_.has(conv_factor::padding)) {
      const auto [low, high] = padding_of(layer_->window, span);
      return {low, features_.level<PaddingLevel>(conv_factor::padding) == PaddingLevel::symmetric ? low : high};
    }
    switch (features_.level<PaddingLevel>(conv_factor::padding)) {
      case PaddingLevel::symmetric: {
        const int64_t both =
            choose_.percent(55) ? std::max<int64_t>(1, span / 2) : choose_.between(0, std::max<int64_t>(1, span - 1));
        return {both, both};
      }
      case PaddingLevel::asymmetric: return {choose_.between(0, span), choose_.between(0, span)};
      case PaddingLevel::wide: {
        const int64_t wide = span + choose_.between(0, 2);
        return choose_.one_of<std::array<int64_t, 2>>({{wide, wide}, {wide, wide}, {wide, 0}, {1, wide}});
      }
      case PaddingLevel::negative: return {choose_.between(-4, 2), choose_.between(-3, 2)};
      case PaddingLevel::none:
      case PaddingLevel::same:
      case PaddingLevel::valid:
      case PaddingLevel::count: break;
    }
    return {0, 0};
  }

  ConvAxis draw_steps_and_padding(size_t axis, int64_t taps) {
    const auto step = [&](Factor factor, Attribute attribute, int64_t Window::*of_window, int64_t ConvAxis::*field) {
      if (layer_ != nullptr) {
        const bool slides = features_.has(factor) && (is_square_ || taps > 1);
        const int64_t wish = slides ? layer_step(layer_->window.*of_window, field) : 1;
        return std::max<int64_t>(1, choose_.integer(attribute, wish, 1, axis));
      }
      const bool is_on = features_.has(factor) && (rank_ == 1 || is_square_ || choose_.percent(80));
      return std::max<int64_t>(
          1, choose_.integer(attribute, is_on ? choose_.one_of({2, 2, 2, 2, 3, 3, 4, 5}) : 1, 1, axis));
    };
    ConvAxis drawn{
        .stride = step(conv_factor::stride, Attribute::stride, &Window::stride, &ConvAxis::stride),
        .dilation = step(conv_factor::dilation, Attribute::dilation, &Window::dilation, &ConvAxis::dilation)};
    if (is_transposed()) {
      const int64_t most = choose_.percent(85) ? std::max<int64_t>(1, drawn.stride - 1) : drawn.stride + 1;
      const int64_t wish = features_.has(conv_factor::output_padding) ? choose_.between(0, most) : 0;
      drawn.output_padding = choose_.integer(Attribute::output_padding, wish, 0, axis);
    }
    if (conv_.padding_rule) return drawn;
    auto [low, high] = wished_padding(drawn.span(taps));
    const bool repeats = conv_.padding_mode != PaddingMode::zeros;
    if (repeats && layer_ == nullptr && std::max(low, high) <= 0 && choose_.percent(90)) {
      const int64_t width = choose_.between(1, drawn.span(taps));
      std::tie(low, high) =
          choose_.one_of<std::pair<int64_t, int64_t>>({{width, width}, {width, width}, {width, 0}, {1, width}});
    }
    if (repeats) std::tie(low, high) = std::pair(std::abs(low), std::abs(high));
    const int64_t most_cropped = repeats ? 0 : 8;
    drawn.low = choose_.integer(Attribute::padding, low, -most_cropped, axis);
    const bool is_symmetric = choose_.named(Attribute::symmetric_padding, low == high);
    drawn.high = is_symmetric
                     ? drawn.low
                     : choose_.integer(Attribute::padding, high + (low == high ? 1 : 0), -most_cropped, rank_ + axis);
    if (is_transposed() && layer_ == nullptr && features_.has(conv_factor::output_padding) && drawn.output_padding == 0)
      restore_cropped_outputs(drawn, taps, axis);
    return drawn;
  }

  /// Gives back what the padding crops, so that y is `stride` times as long as x, as it may be with neither. A kernel
  /// that picks a shortcut by the shapes alone goes wrong there.
  void restore_cropped_outputs(ConvAxis& drawn, int64_t taps, size_t axis) const {
    const int64_t cropped = drawn.low + drawn.high - (drawn.span(taps) - drawn.stride);
    if (cropped > 0 && choose_.permits(Attribute::output_padding, static_cast<double>(cropped), axis))
      drawn.output_padding = cropped;
  }

  void draw_axis(size_t axis, const ConvSizes& sizes) {
    const bool copies_first = is_square_ && axis > 0;
    const int64_t taps = copies_first
                             ? conv_.w_shape[2]
                             : std::max<int64_t>(1, choose_.integer(Attribute::taps, sizes.taps[axis], 1, axis));
    const ConvAxis a = copies_first ? conv_.axes[0] : draw_steps_and_padding(axis, taps);
    conv_.axes.push_back(a);
    conv_.w_shape.push_back(taps);

    // The least input that leaves one output.
    const int64_t slack = a.span(taps) - a.low - a.high;
    int64_t least =
        is_transposed() ? 1 + (std::max<int64_t>(0, 1 - slack - a.output_padding) + a.stride - 1) / a.stride : slack;
    if (conv_.padding_rule == PaddingRule::same) least = 1;
    if (conv_.padding_mode != PaddingMode::zeros) {
      const int64_t widest = conv_.padding_rule == PaddingRule::same ? a.span(taps) / 2 : std::max(a.low, a.high);
      const int64_t needed = conv_.padding_mode == PaddingMode::reflect ? widest + 1 : widest;
      least = std::max({least, int64_t{1}, conv_.padding_mode == PaddingMode::replicate ? 1 : needed});
    }
    const bool is_emptied = empty_ == EmptyLevel::size && least <= 0 && problem_.op != Op::conv_backward_data;
    least = std::max<int64_t>(1, least);
    // Either the input or the output gets the wished extent.
    int64_t wish = std::max(least, sizes.outputs[axis]);
    if (!is_transposed() && (layer_ != nullptr || choose_.percent(60))) {
      // A real input is a whole number of strides.
      const bool is_whole = choose_.request.keeps_sizes && a.low + a.high > 0 && choose_.percent(75);
      wish =
          least + (sizes.outputs[axis] - 1) * a.stride + (is_whole ? a.stride - 1 : choose_.between(0, a.stride - 1));
    }
    const int64_t size = choose_.integer(Attribute::size, is_emptied ? 0 : wish, least, axis);
    conv_.x_shape.push_back(size == 0 && is_emptied ? 0 : std::max(least, size));
    if (!is_transposed() && conv_.x_shape.back() > 0) fit_outputs_to_region(axis, least);
  }

  /// Each stride of input more or less is one output more or less.
  void fit_outputs_to_region(size_t axis, int64_t least) {
    int64_t& size = conv_.x_shape[2 + axis];
    const int64_t stride = conv_.axes[axis].stride;
    // Padding by a rule is not resolved yet.
    const bool is_same = conv_.padding_rule == PaddingRule::same;
    const int64_t outputs = is_same ? (size + stride - 1) / stride : y_extent(problem_, axis);
    size = std::max(least, size + (choose_.integer(Attribute::output_size, outputs, 1, axis) - outputs) * stride);
  }

  [[nodiscard]] bool is_transposed() const { return problem_.op == Op::conv_transpose; }

  Chooser& choose_;
  const FeatureSet& features_;
  const WorkloadShape* layer_;
  Case& problem_;
  Conv& conv_;
  size_t rank_ = 1;
  bool is_square_ = false;
  EmptyLevel empty_ = EmptyLevel::none;
};

}  // namespace

std::array<int64_t, 2> padding_of(const Window& window, int64_t span) {
  if (window.padding == Window::Padding::causal) return {span - 1, 0};
  const int64_t half = window.padding == Window::Padding::half ? std::max<int64_t>(0, span - window.stride + 1) / 2 : 0;
  return {half, half};
}

void draw_conv(Chooser& choose, Case& problem) { ConvGenerator(choose, problem).draw(); }

}  // namespace kerncheck
