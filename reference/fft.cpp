#include "reference/fft.hpp"

#include <cmath>
#include <map>
#include <memory>

#include "core/parallel.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"
#include "reference/dft.hpp"
#include "reference/evaluate.hpp"
#include "reference/fast_dft.hpp"
#include "reference/precision.hpp"

namespace kerncheck::reference {
namespace {

template <class Real>
struct Signal {
  Dims shape;
  std::vector<std::complex<Real>> values;
};

/// Longer axes go to FastDft, which the tests hold to the naive one.
constexpr int64_t longest_naive_axis = 32;

/// The probes of a case have the same lengths, and the tables of one cost as much as a few of its lines.
template <class Dft>
std::shared_ptr<const Dft> tables_for(int64_t n, bool forward) {
  // Together, some tens of megabytes at most.
  constexpr int64_t longest_kept = 1 << 13;
  constexpr size_t most_kept = 8;
  if (n > longest_kept) return std::make_shared<const Dft>(n, forward);
  thread_local std::map<std::pair<int64_t, bool>, std::shared_ptr<const Dft>> kept;
  if (kept.size() == most_kept && !kept.contains({n, forward})) kept.clear();
  std::shared_ptr<const Dft>& tables = kept[{n, forward}];
  if (!tables) tables = std::make_shared<const Dft>(n, forward);
  return tables;
}

/// The length-n DFT along one axis, keeping the first `kept` outputs.
/// Inputs that the axis lacks are those of a half spectrum: in[j] = conj(in[n - j]).
template <class Real, class Dft>
Signal<Real> transform_axis(const Signal<Real>& in, int64_t axis, int64_t n, int64_t kept, const Dft& dft) {
  const int64_t stored = in.shape[axis];
  const int64_t step = packed_strides(in.shape)[axis];
  Signal<Real> out{in.shape, {}};
  out.shape[axis] = kept;
  out.values.resize(element_count(out.shape));

  parallel_ranges(std::ssize(out.values) / kept, 4 * longest_naive_axis * n, [&](int64_t first, int64_t last) {
    std::vector<std::complex<Real>> line(n);
    for (int64_t index = first; index < last; ++index) {
      const int64_t outer = index / step;
      const int64_t inner = index % step;
      const auto at = [&](int64_t j) { return in.values[(outer * stored + j) * step + inner]; };
      for (int64_t j = 0; j < n; ++j) line[j] = j < stored ? at(j) : std::conj(at(n - j));
      dft.transform(line);
      for (int64_t k = 0; k < kept; ++k) out.values[(outer * kept + k) * step + inner] = line[k];
    }
  });
  return out;
}

template <class Real>
WideValues transform(const Case& problem, const Values& x) {
  const Fft& fft = problem.fft();
  const Dims y_shape = shape_of(problem, Role::y);
  Signal<Real> signal{shape_of(problem, Role::x), {x.begin(), x.end()}};
  // The halved axis is listed last, as it must be for c2r: only then is each line a half spectrum.
  for (const int64_t axis : fft.axes) {
    const int64_t length = fft.shape[axis];
    const auto along = [&](const auto& dft) { return transform_axis(signal, axis, length, y_shape[axis], dft); };
    signal = length <= longest_naive_axis ? along(*tables_for<NaiveDft<Real>>(length, fft.forward))
                                          : along(*tables_for<FastDft<Real>>(length, fft.forward));
  }

  const auto n = static_cast<Real>(transform_size(fft));
  const Real divisor = fft.norm == Norm::by_n ? n : std::sqrt(n);
  for (auto& value : signal.values) {
    if (fft.norm != Norm::none) value /= divisor;
    if (problem.op == Op::fft_c2r) value.imag(0);
  }
  return WideValues(std::move(signal.values));
}

}  // namespace

WideValues fft(const Case& problem, const Values& x) {
  // The tables of a transform grow with its length, however few lines there are.
  if (x.empty()) return {};
  return needs_long_double(problem) ? transform<long double>(problem, x) : transform<double>(problem, x);
}

}  // namespace kerncheck::reference

namespace kerncheck {

template <>
const reference::Definition& family_piece<reference::Definition, FamilyId::fft>() {
  static const reference::Definition definition{
      [](const Case& problem, const Operands& operands) { return reference::fft(problem, operands[Role::x]); }};
  return definition;
}

}  // namespace kerncheck
