#include "tests/gpu/stand_in/matrix_product.hpp"

#include <algorithm>

#include "tests/gpu/stand_in/device_arithmetic.hpp"

namespace kerncheck::stand_in {
namespace {

/// Adds columns [first, last) of a, times those rows of b, to the sums. All are column-major and packed.
template <class T>
void add_products(const T* a, const T* b, T* __restrict sums, int64_t rows, int64_t columns, int64_t depth,
                  int64_t first, int64_t last) {
  // A block of a stays in the second-level cache while every column of b passes.
  constexpr int64_t block_rows = 512;
  constexpr int64_t block_depth = 64;
  for (int64_t start = first; start < last; start += block_depth) {
    const int64_t end = std::min(last, start + block_depth);
    for (int64_t top = 0; top < rows; top += block_rows) {
      const int64_t bottom = std::min(rows, top + block_rows);
      for (int64_t j = 0; j < columns; ++j) {
        T* sum = sums + j * rows;
        int64_t k = start;
        for (; k + 4 <= end; k += 4) {
          const T* x = a + k * rows;
          const T* y = b + j * depth + k;
          for (int64_t i = top; i < bottom; ++i)
            sum[i] += (x[i] * y[0] + x[rows + i] * y[1]) + (x[2 * rows + i] * y[2] + x[3 * rows + i] * y[3]);
        }
        for (; k < end; ++k) {
          for (int64_t i = top; i < bottom; ++i) sum[i] += a[k * rows + i] * b[j * depth + k];
        }
      }
    }
  }
}

/// One matrix of a batch at a time. A complex product is a real one of twice the rows and depth.
template <class T>
class Multiplier {
 public:
  explicit Multiplier(const MatrixProduct& product)
      : product_(product),
        parts_(is_complex(product.d.dtype) ? 2 : 1),
        m_(product.d.shape[1]),
        n_(product.d.shape[2]),
        k_(product.a.shape[2]),
        a_(m_ * k_ * parts_ * parts_),
        b_(k_ * n_ * parts_),
        sums_(m_ * n_ * parts_),
        total_(product.splits > 1 ? sums_.size() : 0) {}

  void run(int64_t batch) {
    if (batch == 0 || product_.a.strides[0] != 0) pack_a(batch);
    if (batch == 0 || product_.b.strides[0] != 0) pack_b(batch);
    const int64_t splits = product_.splits;
    const bool adds_in_output = splits == 1 || product_.partial_sums == PartialSums::in_output;
    std::ranges::fill(total_, 0);
    for (int64_t split = 0; split < splits; ++split) {
      sum_terms(k_ * split / splits, k_ * (split + 1) / splits);
      if (adds_in_output) {
        store(batch, sums_, split == 0, split == splits - 1);
      } else {
        add_to_total();
      }
    }
    if (!adds_in_output) store(batch, total_, true, true);
  }

 private:
  void sum_terms(int64_t first, int64_t last) {
    std::ranges::fill(sums_, 0);
    if (!is_fp8(product_.a.dtype)) {
      add_products(a_.data(), b_.data(), sums_.data(), m_ * parts_, n_, k_ * parts_, first * parts_, last * parts_);
      return;
    }
    // Without fast accumulation, the tensor cores' short sums are added up in f32 after so many terms.
    constexpr int64_t promotion_interval = 128;
    for (int64_t start = first; start < last; start += promotion_interval) {
      std::vector<T> block(sums_.size());
      add_products(a_.data(), b_.data(), block.data(), m_, n_, k_, start, std::min(last, start + promotion_interval));
      for (size_t i = 0; i < block.size(); ++i) sums_[i] += static_cast<T>(as_fp8_sum(block[i]));
    }
  }

  /// Calls `visit(row, column, address)` for each element of one matrix.
  template <class Visit>
  static void for_each_address(const TensorView& tensor, int64_t batch, Visit visit) {
    const int64_t size = size_of(tensor.dtype);
    for (int64_t column = 0; column < tensor.shape[2]; ++column) {
      std::byte* top = tensor.data + (batch * tensor.strides[0] + column * tensor.strides[2]) * size;
      for (int64_t row = 0; row < tensor.shape[1]; ++row) visit(row, column, top + row * tensor.strides[1] * size);
    }
  }

  [[nodiscard]] T factor(const DTypeRow::Format& format, const std::byte* element, int64_t part) const {
    double value = 0;
    format.load(element + part * format.size, 0, &value, 0, 1);
    constexpr int tf32_mantissa = 10;
    return static_cast<T>(product_.rounds_to_tf32 ? with_mantissa(value, tf32_mantissa) : value);
  }

  void pack_a(int64_t batch) {
    const int64_t rows = m_ * parts_;
    for_each_address(product_.a, batch, [&](int64_t i, int64_t k, const std::byte* element) {
      T* block = &a_[(k * rows + i) * parts_];
      block[0] = factor(a_format_, element, 0);
      if (parts_ == 1) return;
      block[1] = factor(a_format_, element, 1);
      block[rows] = -block[1];
      block[rows + 1] = block[0];
    });
  }

  void pack_b(int64_t batch) {
    for_each_address(product_.b, batch, [&](int64_t k, int64_t j, const std::byte* element) {
      for (int64_t part = 0; part < parts_; ++part) b_[(j * k_ + k) * parts_ + part] = factor(b_format_, element, part);
    });
  }

  void add_to_total() {
    const bool is_rounded = product_.partial_sums == PartialSums::output_type;
    for (size_t i = 0; i < sums_.size(); ++i)
      total_[i] += is_rounded ? static_cast<T>(round_to(product_.d.dtype, sums_[i]).real()) : sums_[i];
  }

  /// The first sums go on top of beta * c and later ones on top of d. The last bring the bias and activation.
  void store(int64_t batch, const std::vector<T>& sums, bool is_first, bool is_last) const {
    const TensorView& c = product_.c;
    const DType dtype = product_.d.dtype;
    const auto scaled = [&](Scalar scale, Scalar value) {
      if (dtype == DType::i8) return Scalar(scaled_in_f32(scale.real(), value.real()));
      return parts_ == 1 ? Scalar(scale.real() * value.real()) : scale * value;
    };
    for_each_address(product_.d, batch, [&](int64_t i, int64_t j, std::byte* element) {
      const T* sum = &sums[(j * m_ + i) * parts_];
      Scalar value = scaled(product_.alpha, {sum[0], parts_ == 1 ? 0 : sum[1]});
      if (!is_first) {
        value += load_element(dtype, element);
      } else if (product_.beta != 0.0) {
        const std::byte* old = c.data + (batch * c.strides[0] + i * c.strides[1] + j * c.strides[2]) * size_of(c.dtype);
        value += scaled(product_.beta, load_element(c.dtype, old));
      }
      if (is_last && product_.bias)
        value += load_element(product_.bias->dtype, product_.bias->data + i * size_of(product_.bias->dtype));
      // Nothing promises that a NaN gets through.
      if (is_last && product_.activation == FusedActivation::relu) value = std::fmax(value.real(), 0);
      if (is_last && product_.activation == FusedActivation::gelu) value = gelu_through(approximate_tanh, value.real());
      store_element(dtype, element, converted_on_device(dtype, value));
    });
  }

  const MatrixProduct& product_;
  const DTypeRow::Format& a_format_ = row_of(product_.a.dtype).part;
  const DTypeRow::Format& b_format_ = row_of(product_.b.dtype).part;
  int64_t parts_;
  int64_t m_;
  int64_t n_;
  int64_t k_;
  std::vector<T> a_;
  std::vector<T> b_;
  std::vector<T> sums_;
  std::vector<T> total_;
};

template <class T>
void multiply_in(const MatrixProduct& product) {
  Multiplier<T> multiplier(product);
  for (int64_t batch = 0; batch < product.d.shape[0]; ++batch) multiplier.run(batch);
}

}  // namespace

void multiply(const MatrixProduct& product) {
  const DType factor = real_type(product.a.dtype);
  if (factor == DType::f64 || is_integer(factor)) {
    multiply_in<double>(product);
  } else {
    multiply_in<float>(product);
  }
}

}  // namespace kerncheck::stand_in
