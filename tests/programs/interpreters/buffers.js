// Allocates outside V8's heap, from code that is interpreted at first and then compiled.

const kept = [];

function makeBuffer() {
  return Buffer.alloc(1000003);
}

function serve(round) {
  kept[round % 10] = makeBuffer();
}

for (let round = 0; round < 10000; round++) serve(round);
console.log(kept.length);
