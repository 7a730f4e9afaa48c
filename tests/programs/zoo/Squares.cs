using System;
using System.Linq;

class Squares {
	static void Main() {
		var squares = ParallelEnumerable.Range(0, 40000).Select(i => (i * i % 101).ToString());
		Console.WriteLine(squares.Distinct().Count() + " squares");
		GC.Collect();
	}
}
