#include "backends/worker/arena.hpp"

#include "tests/unit/random_cases.hpp"

namespace kerncheck {
namespace {

class ArenaTest : public testing::Test {
 protected:
  ArenaTest() {
    arena_.lay_out(parse_case(R"({"op": "fft_c2c", "shape": [2], "strides": {"y": [2]}, "offset": {"x": 1}})"));
    arena_.load({{Values{1, 2}}});
    shared_ = Mapping(arena_.descriptor(), arena_.layout().size);
  }

  std::complex<float>* tensor(Role role) {
    return reinterpret_cast<std::complex<float>*>(&shared_.bytes()[arena_.layout().zones[role].first_element]);
  }

  std::string memory_fault() {
    const std::optional<MemoryFault> found = arena_.collect().second;
    return found ? std::string(name_of(found->kind)) + ": " + found->message : "none";
  }

  Arena arena_;
  Mapping shared_;
};

TEST_F(ArenaTest, TensorsLieAtTheirOffsetsAmidPoison) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor(Role::x)) % base_alignment, sizeof(std::complex<float>));
  EXPECT_EQ(tensor(Role::x)[1], 2.0F);
  for (const auto* element : {tensor(Role::x) - 1, tensor(Role::x) + 2, tensor(Role::y), tensor(Role::y) + 1})
    EXPECT_TRUE(std::isnan(element->real()));
}

TEST_F(ArenaTest, WritingTheOutputIsNoMemoryFault) {
  tensor(Role::y)[0] = 3;
  tensor(Role::y)[2] = 4;
  const auto [output, found] = arena_.collect();
  EXPECT_EQ(output, (Values{3, 4}));
  EXPECT_FALSE(found);
}

TEST_F(ArenaTest, AWriteInAStrideGapIsCaught) {
  tensor(Role::y)[1] = 0;
  EXPECT_THAT(memory_fault(), testing::StartsWith("out_of_bounds: a write at element 1 of y, in a gap"));
}

TEST_F(ArenaTest, AddingToAGuardIsCaught) {
  tensor(Role::y)[1] += 1;
  EXPECT_THAT(memory_fault(), testing::StartsWith("out_of_bounds: a write at element 1 of y"));
}

TEST_F(ArenaTest, AWriteBeforeATensorIsCaught) {
  tensor(Role::x)[-1] = 0;
  EXPECT_THAT(memory_fault(), testing::StartsWith("out_of_bounds: a write at element -1 of x, before its start"));
}

TEST_F(ArenaTest, AChangedInputIsCaught) {
  tensor(Role::x)[1] = 5;
  EXPECT_EQ(memory_fault(), "input_modified: the input x[1] changed from 2 to 5");
}

}  // namespace
}  // namespace kerncheck
