#include <kerncheck/plugin.hpp>

const kerncheck_backend* kerncheck_plugin() {
  return kerncheck::Kernel()
      .domain("plain, op=conv_forward, rank=1, stride=any, padding=any, contiguous=any")
      .run([](const kerncheck::Call& call) {
        const auto x = call.x<float>();
        const auto w = call.w<float>();
        call.y<float>().generate([&](const kerncheck::Index& at) {
          float sum = 0;
          for (int64_t c = 0; c < x.shape[1]; ++c) {
            for (int64_t t = 0; t < w.shape[2]; ++t) {
              const int64_t j = at[2] * call.conv().stride[0] - call.conv().padding_low[0] + t;
              if (j >= 0 && j < x.shape[2]) sum += x(at[0], c, j) * w(at[1], c, t);
            }
          }
          return sum;
        });
      });
}
