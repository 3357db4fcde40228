#include "core/limits.hpp"
#include "ops/fft/family.hpp"
#include "ops/field_rows.hpp"

namespace kerncheck {
namespace {

void read_fft_shape(const GivenKey& given, Case& problem) {
  Fft& fft = problem.fft();
  fft.shape = read_integers(given.value, given.name, 0, largest_extent);
  if (fft.shape.empty() || fft.shape.size() > max_rank) reject_value(given.name, "1 to 8 sizes", given.value);
  fft.axes = all_axes(fft.shape.size());
}

void read_fft_axes(const GivenKey& given, Case& problem) {
  Fft& fft = problem.fft();
  const int64_t rank = std::ssize(fft.shape);
  fft.axes = read_integers(given.value, given.name, -rank, rank - 1);
  fft.counted_from_end.reset();
  for (int64_t& axis : fft.axes) {
    if (axis < 0) fft.counted_from_end.set(axis += rank);
  }
}

/// Its default depends on the op, so it is always written.
constexpr CaseKey direction_key() {
  CaseKey key = field_key<&Fft::forward>("forward");
  key.is_default = CaseKey{}.is_default;
  return key;
}

constexpr auto fft_key_rows = std::to_array<CaseKey>({
    {.name = "shape",
     .type = KeyType::list,
     .read = read_fft_shape,
     .write = field_json<&Fft::shape>,
     .is_required = true},
    {.name = "axes",
     .type = KeyType::list,
     .spellings = "axis",
     .read = read_fft_axes,
     .write = field_json<&Fft::axes>,
     .as_written = [](const Case& c) { return c.fft().counted_from_end.any() ? Json(written_axes(c.fft())) : Json(); }},
    direction_key(),
    field_key<&Fft::norm>("norm", "normalization normalisation"),
    field_key<&Fft::in_place>("in_place"),
});

}  // namespace

std::span<const CaseKey> fft_keys() { return fft_key_rows; }

Dims written_axes(const Fft& fft) {
  Dims written = fft.axes;
  for (int64_t& axis : written) axis -= fft.counted_from_end[axis] ? std::ssize(fft.shape) : 0;
  return written;
}

}  // namespace kerncheck
