// `busy` keeps more values alive than 24 registers hold. `array` only has a local array.
extern "C" __global__ void busy(volatile float *p, int n) {
  float v[24];
#pragma unroll
  for (int i = 0; i < 24; i++) v[i] = p[i];
#pragma unroll 1
  while (n--) {
#pragma unroll
    for (int i = 0; i < 24; i++) v[i] += p[i];
  }
#pragma unroll
  for (int i = 0; i < 24; i++) p[i] = v[i];
}

extern "C" __global__ void array(float *p, int n) {
  volatile float v[4] = {p[0], p[1], p[2], p[3]};
  *p = v[n];
}
