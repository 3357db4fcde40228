#pragma once

#include "ops/family.hpp"

namespace kerncheck {

inline constexpr OpRow fft_ops[] = {
    {Op::fft_c2c, Role::y, {Role::x}, "c2c"},
    {Op::fft_r2c, Role::y, {Role::x}, "r2c rfft rfftn"},
    {Op::fft_c2r, Role::y, {Role::x}, "c2r irfft irfftn"},
};

const Family& fft_family();
std::span<const CaseKey> fft_keys();
std::span<const AttributeRow> fft_attributes();

/// `axes`, with the negative numbers that they were given as.
Dims written_axes(const Fft& fft);

}  // namespace kerncheck
