#pragma once

#include "hunt/export/family_export.hpp"

// What the files of convolution's export share.
namespace kerncheck {

Dims along_axes(const Conv& conv, int64_t ConvAxis::*field);

KernelCode conv_in_torch(const Case& problem, const StoredFinding& finding);

}  // namespace kerncheck
