#include "reference/matmul.hpp"

#include "ops/family.hpp"
#include "reference/epilogue.hpp"
#include "reference/evaluate.hpp"
#include "reference/product_loop.hpp"

//   y[b, m, n] = sum over k of  x[b, m, k] * w[b, k, n]
//
// where b runs over the batch axes of y, and a factor that lacks one of them, or has one index there, stays the same
// along it. Nothing is conjugated.
namespace kerncheck::reference {
namespace {

template <class Accumulator>
class MatmulLoops {
  using Factor = typename Accumulator::Factor;

 public:
  MatmulLoops(const Case& problem, const typename Accumulator::Factors& factors)
      : matmul_(problem.matmul()), batch_shape_(matmul_.batch_shape()), x_(factors[Role::x]), w_(factors[Role::w]) {}

  [[nodiscard]] Accumulator element(int64_t flat) const {
    const int64_t rows = matmul_.m();
    const int64_t columns = matmul_.n();
    const int64_t inner = matmul_.k();
    const int64_t n = flat % columns;
    const int64_t m = flat / columns % rows;
    const int64_t b = flat / columns / rows;
    const Factor* x = &x_[matrix_for(b, matmul_.x_shape) * rows * inner];
    const Factor* w = &w_[matrix_for(b, matmul_.w_shape) * inner * columns];
    Accumulator sum;
    for (int64_t k = 0; k < inner; ++k) sum.add(x[m * inner + k], w[k * columns + n]);
    return sum;
  }

 private:
  /// Which matrix of a factor goes into matrix b of y.
  [[nodiscard]] int64_t matrix_for(int64_t b, const Dims& shape) const {
    int64_t matrix = 0;
    int64_t step = 1;
    auto of_y = batch_shape_.rbegin();
    for (auto extent = shape.rbegin() + 2; extent != shape.rend(); ++extent, ++of_y) {
      if (*extent > 1) matrix += b % *of_y * step;
      b /= *of_y;
      step *= *extent;
    }
    return matrix;
  }

  const Matmul& matmul_;
  Dims batch_shape_;
  const Factor* x_;
  const Factor* w_;
};

WideValues matmul(const Case& problem, const Operands& operands) {
  return Epilogue(problem, operands).apply(matmul_sums(problem, std::array{&operands})[0].sums);
}

}  // namespace

std::vector<ProductSums> matmul_sums(const Case& problem, OperandSets sets) {
  return ProductLoop<MatmulLoops>(problem, problem.matmul().k()).sum(sets);
}

}  // namespace kerncheck::reference

namespace kerncheck {

template <>
const reference::Definition& family_piece<reference::Definition, FamilyId::matmul>() {
  static const reference::Definition definition{reference::matmul};
  return definition;
}

}  // namespace kerncheck
