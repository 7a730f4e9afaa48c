import java.util.stream.LongStream;

public class Squares {
	public static void main(String[] arguments) {
		long count = LongStream.range(0, 1000000).parallel().mapToObj(i -> "" + i * i % 101)
			.distinct().count();
		System.gc();
		System.out.println(count + " squares");
	}
}
