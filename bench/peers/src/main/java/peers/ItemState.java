package peers;

/** What Flink remembers about the item whose event it is handling. */
interface ItemState {
  /** Notes a visit, and tells whether it is new. */
  boolean firstSight(long visit) throws Exception;

  /** Adds one to an hour's count, and returns the count. */
  long increment(long hour) throws Exception;
}
