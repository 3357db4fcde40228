#include "properties/matmul/draw_matmul.hpp"

#include <algorithm>

#include "ops/matmul/family.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

// In multiply-adds. The naive reference sets the pace, so most cases stay small; a few get room for whole tiles.
constexpr int64_t usual_matmul_work = 4'000;
constexpr int64_t most_matmul_work = 400'000;

struct MatmulSizes {
  Dims batch;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
};

class MatmulGenerator {
 public:
  MatmulGenerator(Chooser& choose, Case& problem)
      : choose_(choose),
        features_(choose.features),
        problem_(problem),
        shared_(choose.named(Attribute::shared_factor, features_.level<SharedFactor>(matmul_factor::shared))) {}

  void draw() {
    draw_ranks();
    MatmulSizes sizes = choose_.request.keeps_sizes ? real_sizes() : small_sizes();
    fit_to_region(sizes);
    draw_batch_axes(sizes.batch);
    Matmul& matmul = problem_.matmul();
    matmul.x_shape.insert(matmul.x_shape.end(), {sizes.m, sizes.k});
    matmul.w_shape.insert(matmul.w_shape.end(), {sizes.k, sizes.n});
    if (most_elements_but_for_empty_axes(problem_) > most_drawn_elements) return;
    draw_epilogue(choose_, problem_);
    if (choose_.requires_that(Attribute::contiguous, true)) return;
    draw_order(Role::x, Attribute::x_order, matmul_factor::x_order);
    draw_order(Role::w, Attribute::w_order, matmul_factor::w_order);
    draw_order(Role::y, Attribute::y_order, matmul_factor::y_order);
  }

 private:
  int64_t rank_within(Attribute attribute, int64_t wish) {
    return std::clamp<int64_t>(choose_.integer(attribute, wish, 2), 2, max_rank);
  }

  void draw_ranks() {
    int64_t batch_axes = features_.level(Factor::rank);
    if (batch_axes == matmul_rank_levels - 1) batch_axes = choose_.one_of({3, 3, 3, 4, 5, 6});
    const bool are_equal = choose_.named(Attribute::equal_ranks, !features_.has(matmul_factor::lower_rank));
    const bool wants_batch = is_level(Factor::long_axis, MatmulAxis::batch) ||
                             is_level(Factor::empty, MatmulAxis::batch) || !choose_.permits(Attribute::batch, 1) ||
                             !are_equal;
    const int64_t to_share = shared_ == SharedFactor::both ? 2 : shared_ == SharedFactor::none ? 0 : 1;
    x_rank_ = w_rank_ =
        rank_within(Attribute::rank, 2 + std::max<int64_t>({batch_axes, to_share, wants_batch ? 1 : 0}));
    if (!are_equal && x_rank_ > 2) {
      const bool is_x = shared_ == SharedFactor::x || (shared_ != SharedFactor::w && choose_.percent(50));
      (is_x ? x_rank_ : w_rank_) = choose_.percent(60) ? 2 : choose_.between(2, x_rank_ - 1);
    }
    x_rank_ = rank_within(Attribute::x_rank, x_rank_);
    w_rank_ = rank_within(Attribute::w_rank, w_rank_);
  }

  MatmulSizes real_sizes() {
    const Dims& counts = choose_.request.workload->counts;
    const auto fit = [&](Factor factor, int64_t size) {
      return choose_.real_size_at(features_.level<SizeLevel>(factor), size);
    };
    MatmulSizes sizes{Dims(batch_axis_count(), 1), fit(matmul_factor::m, counts[1]), fit(matmul_factor::n, counts[2]),
                      fit(matmul_factor::k, counts[3])};
    if (sizes.batch.empty()) return sizes;
    sizes.batch.front() = fit(Factor::batch, counts[0]);
    sizes.batch.back() *= choose_.request.workload->extents[0];
    return sizes;
  }

  MatmulSizes small_sizes() {
    MatmulSizes sizes{Dims(batch_axis_count(), 1)};
    std::vector<WishedSize> wishes;
    const auto wish = [&](int64_t& size, MatmulAxis axis, Factor factor, int64_t small) {
      const bool is_long = is_level(Factor::long_axis, axis);
      size = is_long ? choose_.long_size() : choose_.size_at(features_.level<SizeLevel>(factor), small);
      wishes.push_back({&size, is_long || features_.has(factor)});
    };
    const int64_t main_axis = sizes.batch.empty() ? 0 : choose_.between(0, std::ssize(sizes.batch) - 1);
    for (int64_t axis = 0; axis < std::ssize(sizes.batch); ++axis) {
      int64_t& size = sizes.batch[axis];
      if (axis == main_axis) {
        wish(size, MatmulAxis::batch, Factor::batch, 4);
      } else {
        wishes.push_back({&(size = choose_.between(1, 3)), false});
      }
      // There is nothing to share along an axis of 1.
      if (shared_ != SharedFactor::none && (axis == main_axis || sizes.batch.size() == 2))
        size = std::max<int64_t>(2, size);
    }
    wish(sizes.m, MatmulAxis::m, matmul_factor::m, 7);
    wish(sizes.n, MatmulAxis::n, matmul_factor::n, 7);
    wish(sizes.k, MatmulAxis::k, matmul_factor::k, 9);
    // A kernel that confuses two axes of one size raises no error.
    if (choose_.percent(10) && !features_.has(Factor::long_axis))
      sizes.m = sizes.n = sizes.k = std::min<int64_t>(65, std::max({sizes.m, sizes.n, sizes.k}));
    trim_sizes(wishes, usual_matmul_work, 8, most_matmul_work);
    return sizes;
  }

  void fit_to_region(MatmulSizes& sizes) {
    const size_t first = sizes.batch.size();
    const auto fit = [&](int64_t& size, Attribute attribute, size_t position) {
      const auto is_size = [&](int64_t value) {
        return choose_.permits(Attribute::size, static_cast<double>(value), position);
      };
      size = choose_.integer(attribute, choose_.integer(Attribute::size, size, 1, position), 1, 0, is_size);
    };
    fit(sizes.m, Attribute::m, first);
    fit(sizes.k, Attribute::terms, first + 1);
    fit(sizes.k, Attribute::k, first + 1);
    fit(sizes.n, Attribute::n, first + 2);
    for (size_t axis = 0; axis < first; ++axis)
      sizes.batch[axis] = choose_.integer(Attribute::size, sizes.batch[axis], 1, axis);
    if (elements_but_for_empty_axes(sizes.batch) > most_drawn_elements) return;
    if (const int64_t count = element_count(sizes.batch);
        first > 0 && !choose_.permits(Attribute::batch, static_cast<double>(count))) {
      std::ranges::fill(sizes.batch, 1);
      sizes.batch.back() = choose_.integer(Attribute::batch, count, 1);
    }
    if (!choose_.named(Attribute::empty, features_.has(Factor::empty))) return;
    const std::array emptied{first > 0 ? &sizes.batch[choose_.between(0, std::ssize(sizes.batch) - 1)] : &sizes.m,
                             &sizes.m, &sizes.n, &sizes.k};
    *emptied[features_.has(Factor::empty) ? features_.level(Factor::empty) - 1 : choose_.between(0, 3)] = 0;
  }

  /// Gives each batch axis of y to one factor or to both.
  void draw_batch_axes(const Dims& batch) {
    Matmul& matmul = problem_.matmul();
    const bool shares_all = choose_.percent(70);
    bool is_turn_of_x = choose_.percent(50);
    for (int64_t axis = 0; axis < std::ssize(batch); ++axis) {
      const int64_t from_end = std::ssize(batch) + 2 - axis;
      const bool has_x = x_rank_ >= from_end;
      const bool has_w = w_rank_ >= from_end;
      SharedFactor here = shares_all || batch.size() == 1 || choose_.percent(50) ? shared_ : SharedFactor::none;
      if (here == SharedFactor::both) here = (is_turn_of_x = !is_turn_of_x) ? SharedFactor::x : SharedFactor::w;
      if (!has_x || !has_w) here = has_x ? SharedFactor::w : SharedFactor::x;
      const bool may_share = here == SharedFactor::none ||
                             choose_.permits(Attribute::shared_factor, static_cast<double>(here)) ||
                             shared_ == SharedFactor::both;
      const int64_t extent = may_share ? batch[axis] : 1;
      if (has_x) matmul.x_shape.push_back(here == SharedFactor::x ? 1 : extent);
      if (has_w) matmul.w_shape.push_back(here == SharedFactor::w ? 1 : extent);
    }
  }

  void draw_order(Role role, Attribute attribute, Factor factor) {
    lay_out_matrices(problem_, role, choose_.named(attribute, features_.level<MatrixOrder>(factor)));
  }

  [[nodiscard]] size_t batch_axis_count() const { return std::max(x_rank_, w_rank_) - 2; }
  [[nodiscard]] bool is_level(Factor factor, MatmulAxis axis) const {
    return features_.level<MatmulAxis>(factor) == axis;
  }

  Chooser& choose_;
  const FeatureSet& features_;
  Case& problem_;
  SharedFactor shared_;
  int64_t x_rank_ = 2;
  int64_t w_rank_ = 2;
};

}  // namespace

void draw_matmul(Chooser& choose, Case& problem) { MatmulGenerator(choose, problem).draw(); }

}  // namespace kerncheck
