#pragma once

#include <functional>

#include "properties/generate/features.hpp"
#include "properties/generate/lane.hpp"
#include "properties/generate/workload_shape.hpp"

namespace kerncheck {

/// All that steers the drawing of one case.
struct DrawRequest {
  Op op{};
  FeatureSet features;
  /// If not null: a real layer or transform, whose window the case has as far as the features say so.
  const WorkloadShape* workload = nullptr;
  /// Whether it has the sizes too. Otherwise they are small.
  bool keeps_sizes = false;
  const Region* region = nullptr;
  /// If not null: a case whose rank, dtypes and `kept` attributes the new one takes over.
  const Case* leader = nullptr;
  std::span<const Attribute> kept;
  /// That of its lane, and the one epilogue that the lane's domain may have.
  Extension extension = Extension::none;
  const Steps* epilogue = nullptr;
};

/// Turns each value that the features call for into one that the region permits, so that a narrow domain costs no
/// draws.
class Chooser : public Rng {
 public:
  Chooser(const rc::Random& random, const DrawRequest& request)
      : Rng(random), request(request), features(request.features) {}

  using Filter = std::function<bool(int64_t)>;

  /// The wish if it is permitted, else a permitted value near it and not below `lowest`, else the wish all the same.
  int64_t integer(Attribute attribute, int64_t wish, int64_t lowest, size_t position = 0, const Filter& also = {});
  /// It does not follow the leader, whose value may be complex.
  Scalar scalar(Attribute attribute, Scalar wish);

  /// For an attribute whose values are names, or true and false.
  template <class Named>
  Named named(Attribute attribute, Named wish) {
    return static_cast<Named>(name_index(attribute, static_cast<int64_t>(wish)));
  }

  /// The leader's value, if the case takes it over.
  [[nodiscard]] std::optional<double> kept_value(Attribute attribute, size_t position = 0) const;
  /// Whether the region and the leader leave this value open.
  [[nodiscard]] bool permits(Attribute attribute, double value, size_t position = 0) const;
  /// Whether a truth value has to be `value`.
  [[nodiscard]] bool requires_that(Attribute attribute, bool value) const { return !permits(attribute, value ? 0 : 1); }

  /// Whether to wish for an extension: always in its own lane, and now and then in a small case of a later one.
  bool wishes(Extension extension) {
    return request.extension == extension || (request.extension > extension && !request.keeps_sizes && percent(10));
  }

  /// A batch, channel count or extent; `small` is the most that SizeLevel::small gives.
  int64_t size_at(SizeLevel level, int64_t small);
  /// Past the blocks of most kernels, and still quick to judge in full.
  int64_t long_size() { return between(257, one_of({600, 1200, 5000})); }
  /// A real count as the level wants it: as it is, made round, or made just not round.
  int64_t real_size_at(SizeLevel level, int64_t real);

  const DrawRequest& request;
  const FeatureSet& features;

 private:
  int64_t name_index(Attribute attribute, int64_t wish);
};

/// An extent on its way into a case, and whether a feature asked for it.
struct WishedSize {
  int64_t* value;
  bool matters;
};

/// Lowers the largest of the sizes that do not matter until the product is at most `usual`, or `spare` times that of
/// those that do; then all, until it is at most `most`.
void trim_sizes(std::span<const WishedSize> sizes, int64_t usual, int64_t spare, int64_t most);

/// Of its largest tensor, by elements_but_for_empty_axes.
double most_elements_but_for_empty_axes(const Case& problem);
/// No machine has the memory for more. A domain's least size on several axes can pass it, and then 64 bits too, so a
/// draw ends as soon as it does.
constexpr double most_drawn_elements = 0x1p40;

}  // namespace kerncheck
