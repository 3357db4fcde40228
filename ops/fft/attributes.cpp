#include <algorithm>
#include <utility>

#include "ops/fft/family.hpp"
#include "ops/field_rows.hpp"

namespace kerncheck {
namespace {

Dims untransformed_axes(const Fft& fft) {
  Dims axes = all_axes(fft.shape.size());
  erase_if(axes, [&](int64_t axis) { return std::ranges::count(fft.axes, axis) != 0; });
  return axes;
}

Numbers get_fft_batch(const Case& c) { return one_number(element_count(c.fft().shape) / transform_size(c.fft())); }

bool set_fft_batch(Case& problem, size_t /*position*/, double batch) {
  for (const int64_t axis : untransformed_axes(problem.fft())) problem.fft().shape[axis] = std::exchange(batch, 1);
  return batch == 1;
}

/// Refuses a length of 0, which must not reach the division in `batch`.
bool set_fft_size(Case& problem, size_t axis, double size) {
  return assign_number(problem.fft().shape[axis], size) && transform_size(problem.fft()) >= 1;
}

template <int64_t (*Measure)(int64_t)>
Numbers of_each_length(const Case& problem) {
  return each_number(problem.fft().axes, [&](int64_t axis) { return Measure(problem.fft().shape[axis]); });
}

int64_t itself(int64_t length) { return length; }

bool set_axis_count(Case& problem, size_t /*position*/, double value) {
  Dims& axes = problem.fft().axes;
  const auto count = static_cast<int64_t>(value);
  if (count < 0 || count > std::ssize(axes)) return false;
  axes.erase(axes.begin(), axes.end() - count);
  return true;
}

Numbers get_last_axes(const Case& problem) {
  const Dims all = all_axes(problem.fft().shape.size());
  return one_number(std::equal(problem.fft().axes.rbegin(), problem.fft().axes.rend(), all.rbegin()));
}

/// Moves the transformed axes to the end, in the order in which they are listed.
bool set_last_axes(Case& problem, size_t /*position*/, double value) {
  Fft& fft = problem.fft();
  Dims shape;
  for (const int64_t axis : untransformed_axes(fft)) shape.push_back(fft.shape[axis]);
  for (int64_t& axis : fft.axes) {
    shape.push_back(fft.shape[axis]);
    axis = std::ssize(shape) - 1;
  }
  fft.shape = shape;
  return value == 1;
}

Numbers get_awkward_axes(const Case& problem) {
  // Every library has radices up to this.
  constexpr double largest_usual_radix = 7;
  return one_number(std::ranges::count_if(of_each_length<largest_prime_factor>(problem),
                                          [](double prime) { return prime > largest_usual_radix; }));
}

Numbers get_interleaved(const Case& problem) {
  const Dims others = untransformed_axes(problem.fft());
  return one_number(!others.empty() && others.back() + 1 == std::ssize(problem.fft().shape) &&
                    !problem.fft().axes.empty());
}

bool set_interleaved(Case& problem, size_t position, double value) {
  return set_last_axes(problem, position, 1 - value);
}

bool set_negative_axes(Case& problem, size_t /*position*/, double value) {
  problem.fft().counted_from_end = value == 1 ? ~0ULL : 0;
  return true;
}

constexpr auto fft_attribute_rows = std::to_array<AttributeRow>({
    {Attribute::rank, [](const Case& c) { return one_number(c.fft().shape.size()); }},
    {Attribute::batch, get_fft_batch, set_fft_batch},
    {Attribute::size, [](const Case& c) { return each_number(c.fft().shape, itself); }, set_fft_size},
    {Attribute::length, of_each_length<itself>,
     [](Case& c, size_t position, double length) { return set_fft_size(c, c.fft().axes[position], length); }},
    {Attribute::prime_factor, of_each_length<largest_prime_factor>},
    {Attribute::points, [](const Case& c) { return one_number(transform_size(c.fft())); }},
    {Attribute::awkward_axes, get_awkward_axes},
    {Attribute::axis_count, [](const Case& c) { return one_number(c.fft().axes.size()); }, set_axis_count},
    {Attribute::batched, [](const Case& c) { return one_number(c.fft().axes.size() < c.fft().shape.size()); }, nullptr,
     names_in<bool>, "batched=false", "batch,axis_count,last_axes"},
    {Attribute::last_axes, get_last_axes, set_last_axes, names_in<bool>, "last_axes=true"},
    {Attribute::interleaved, get_interleaved, set_interleaved, names_in<bool>},
    {Attribute::negative_axes, [](const Case& c) { return one_number(c.fft().counted_from_end.any()); },
     set_negative_axes, names_in<bool>},
    field_attribute<&Fft::norm>(Attribute::norm, "norm=none"),
    field_attribute<&Fft::in_place>(Attribute::in_place, "in_place=false"),
    field_attribute<&Fft::forward>(Attribute::forward, "op!=fft_c2r, forward=true; op=fft_c2r, forward=false"),
});

}  // namespace

std::span<const AttributeRow> fft_attributes() { return fft_attribute_rows; }

}  // namespace kerncheck
