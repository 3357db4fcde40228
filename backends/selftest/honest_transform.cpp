#include <algorithm>
#include <bit>

#include "backends/selftest/compute.hpp"
#include "reference/fast_dft.hpp"

// Right answers for the forward convolution by way of a transform.
namespace kerncheck::selftest {
namespace {

template <size_t Rows, size_t Columns>
using Matrix = std::array<std::array<double, Columns>, Rows>;

/// m * tile * transpose(m), rounded at every step.
template <size_t Out, size_t In>
Matrix<Out, Out> sandwich(const RealProblem& real, const Matrix<Out, In>& m, const Matrix<In, In>& tile) {
  const auto times_transposed = [&]<size_t Rows>(const Matrix<Rows, In>& other) {
    Matrix<Out, Rows> result{};
    for (size_t i = 0; i < Out; ++i) {
      for (size_t j = 0; j < Rows; ++j) {
        for (size_t k = 0; k < In; ++k)
          result[i][j] = real.rounded(result[i][j] + real.rounded(real.rounded(m[i][k]) * other[j][k]));
      }
    }
    return result;
  };
  return times_transposed(times_transposed(tile));
}

/// F(4x4, 3x3) at the points 0, 1, -1, 2, -2 and infinity.
class Winograd {
 public:
  explicit Winograd(const RealProblem& real)
      : real_(real), conv_(real.problem.conv()), y_shape_(shape_of(real.problem, Role::y)), sums_(real.zeros()) {
    constexpr Matrix<6, 3> for_filter{{{1. / 4, 0, 0},
                                       {-1. / 6, -1. / 6, -1. / 6},
                                       {-1. / 6, 1. / 6, -1. / 6},
                                       {1. / 24, 1. / 12, 1. / 6},
                                       {1. / 24, -1. / 12, 1. / 6},
                                       {0, 0, 1}}};
    for (size_t first = 0; first < real.second.size(); first += 9) {
      Matrix<3, 3> taps{};
      for (size_t t = 0; t < 9; ++t)
        taps[t / 3][t % 3] = real.second[first + (conv_.mode == Mode::convolution ? 8 - t : t)];
      filters_.push_back(sandwich(real, for_filter, taps));
    }
  }

  Reals run() {
    for_each_element({y_shape_[0], (y_shape_[2] + 3) / 4, (y_shape_[3] + 3) / 4},
                     [&](int64_t /*index*/, const Dims& at) { run_tile(at[0], 4 * at[1], 4 * at[2]); });
    return std::move(sums_);
  }

 private:
  [[nodiscard]] Matrix<6, 6> input_tile(int64_t plane, int64_t top, int64_t left) const {
    constexpr Matrix<6, 6> for_input{{{4, 0, -5, 0, 1, 0},
                                      {0, -4, -4, 1, 1, 0},
                                      {0, 4, -4, -1, 1, 0},
                                      {0, -2, -1, 2, 1, 0},
                                      {0, 2, -1, -2, 1, 0},
                                      {0, 4, 0, -5, 0, 1}}};
    const Dims& shape = conv_.x_shape;
    Matrix<6, 6> tile{};
    for (int64_t e = 0; e < 36; ++e) {
      const int64_t i = top + e / 6 - conv_.axes[0].low;
      const int64_t j = left + e % 6 - conv_.axes[1].low;
      if (i >= 0 && i < shape[2] && j >= 0 && j < shape[3])
        tile[e / 6][e % 6] = real_.first[(plane * shape[2] + i) * shape[3] + j];
    }
    return sandwich(real_, for_input, tile);
  }

  void run_tile(int64_t n, int64_t top, int64_t left) {
    constexpr Matrix<4, 6> for_output{
        {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
    const int64_t channels = conv_.x_shape[1];
    std::vector<Matrix<6, 6>> tiles;
    for (int64_t c = 0; c < channels; ++c) tiles.push_back(input_tile(n * channels + c, top, left));
    for (int64_t k = 0; k < y_shape_[1]; ++k) {
      Matrix<6, 6> total{};
      for (int64_t c = 0; c < channels; ++c) {
        for (size_t e = 0; e < 36; ++e) {
          double& sum = total[e / 6][e % 6];
          sum = real_.rounded(sum + real_.rounded(tiles[c][e / 6][e % 6] * filters_[k * channels + c][e / 6][e % 6]));
        }
      }
      const Matrix<4, 4> out = sandwich(real_, for_output, total);
      for (int64_t e = 0; e < 16; ++e) {
        const int64_t i = top + e / 4;
        const int64_t j = left + e % 4;
        if (i < y_shape_[2] && j < y_shape_[3])
          sums_[((n * y_shape_[1] + k) * y_shape_[2] + i) * y_shape_[3] + j] = out[e / 4][e % 4];
      }
    }
  }

  const RealProblem& real_;
  const Conv& conv_;
  Dims y_shape_;
  Reals sums_;
  std::vector<Matrix<6, 6>> filters_;
};

/// All spatial axes laid out along one line, wide enough that no tap wraps round.
template <class Real>
Reals convolve_by_fft(const RealProblem& real) {
  using Line = std::vector<std::complex<Real>>;
  const Conv& conv = real.problem.conv();
  const Dims y_shape = shape_of(real.problem, Role::y);
  const auto spatial = [](const Dims& shape) { return Dims(shape.begin() + 2, shape.end()); };
  Dims canvas = spatial(conv.x_shape);
  for (size_t a = 0; a < canvas.size(); ++a)
    canvas[a] += std::max<int64_t>(0, conv.axes[a].low) + std::max<int64_t>(0, conv.axes[a].high);
  const Dims steps = packed_strides(canvas);
  Dims tap_steps;
  Dims output_steps;
  int64_t input_start = 0;
  int64_t output_start = 0;
  for (size_t a = 0; a < canvas.size(); ++a) {
    tap_steps.push_back(steps[a] * conv.axes[a].dilation);
    output_steps.push_back(steps[a] * conv.axes[a].stride);
    (conv.axes[a].low > 0 ? input_start : output_start) += steps[a] * std::abs(conv.axes[a].low);
  }
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(element_count(canvas))));
  const reference::FastDft<Real> forward(length, true);
  const reference::FastDft<Real> inverse(length, false);
  const auto spectra = [&](const Reals& values, const Dims& shape, const Dims& strides, int64_t start, bool reversed) {
    const int64_t plane = element_count(spatial(shape));
    std::vector<Line> lines(shape[0] * shape[1], Line(length));
    for (int64_t p = 0; p < std::ssize(lines); ++p) {
      for_each_offset(spatial(shape), strides, [&](int64_t i, int64_t at) {
        lines[p][start + at] = static_cast<Real>(values[p * plane + (reversed ? plane - 1 - i : i)]);
      });
      forward.transform(lines[p]);
    }
    return lines;
  };
  const std::vector<Line> images = spectra(real.first, conv.x_shape, steps, input_start, false);
  const std::vector<Line> filters = spectra(real.second, conv.w_shape, tap_steps, 0, conv.mode == Mode::convolution);

  Reals sums;
  for (int64_t plane = 0; plane < y_shape[0] * y_shape[1]; ++plane) {
    const int64_t channels = conv.w_shape[1];
    const int64_t first_image = plane / (y_shape[1] / conv.groups) * channels;
    Line total(length);
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t f = 0; f < length; ++f)
        total[f] += images[first_image + c][f] * std::conj(filters[plane % y_shape[1] * channels + c][f]);
    }
    inverse.transform(total);
    for_each_offset(spatial(y_shape), output_steps, [&](int64_t /*i*/, int64_t at) {
      sums.push_back(total[output_start + at].real() / static_cast<Real>(length));
    });
  }
  return sums;
}

}  // namespace

std::vector<Kernel> honest_transform_kernels() {
  const Algorithm transform{.kind = AlgorithmClass::transform};
  return {
      {.name = "winograd",
       .about = "F(4x4, 3x3), and says so",
       .is_triggered = any_case,
       .run = computing_by({[](const RealProblem& real) { return Winograd(real).run(); }}),
       .declared = transform,
       .domain = "op=conv_forward, rank=2, taps=3, stride=1, dilation=1, groups=1"},
      {.name = "by_fft",
       .about = "A product of spectra, and says so",
       .is_triggered = any_case,
       .run = computing_by({[](const RealProblem& real) {
         return real.is_single ? convolve_by_fft<float>(real) : convolve_by_fft<double>(real);
       }}),
       .declared = transform,
       .domain = "op=conv_forward, rank<=2"},
  };
}

}  // namespace kerncheck::selftest
