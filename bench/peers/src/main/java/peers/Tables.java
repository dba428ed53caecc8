package peers;

import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Writes running counts to Postgres in bulk and in the background. Writing one twice is harmless. */
final class Tables {
  static final long FLUSH_MILLIS = 5_000;
  static final long TICK_MILLIS = 200;

  private record Key(String item, long hour) {}

  private record Counts(long hourly, long total) {}

  private final Connection db = connect();
  private Map<Key, Counts> changed = new HashMap<>();
  private CompletableFuture<Void> writing = CompletableFuture.completedFuture(null);
  private long flushedAt = System.currentTimeMillis();
  private boolean busy;
  private long views; // since the last flush; the benchmark polls their sum to see when the job is done

  Tables() throws SQLException {
    db.setAutoCommit(false);
  }

  static void create() throws SQLException {
    try (Connection db = connect()) {
      db.createStatement().execute("""
          create schema viewcount;
          create table viewcount.totals (item text collate "C" primary key, views bigint) with (fillfactor = 70);
          create table viewcount.hourly (hour bigint, item text collate "C", views bigint,
            primary key (hour, item)) with (fillfactor = 70);
          create table viewcount.progress (done bigint)""");
    }
  }

  private static Connection connect() throws SQLException {
    URI url = URI.create(System.getenv("VIEWCOUNT_POSTGRES"));
    return DriverManager.getConnection(
        "jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath(), url.getUserInfo(), "");
  }

  void set(View view, long hourly, long total) {
    changed.put(new Key(view.item, view.hour), new Counts(hourly, total));
    views++;
    busy = true;
  }

  /** Flushes when one is due or the input has gone quiet, so that a backlog's end is not kept waiting. */
  void tick() {
    boolean due = !busy || System.currentTimeMillis() - flushedAt >= FLUSH_MILLIS;
    busy = false;
    if (!due || changed.isEmpty() || !writing.isDone()) return;
    writing.join();
    flushedAt = System.currentTimeMillis();
    Map<Key, Counts> batch = changed;
    changed = new HashMap<>(batch.size() * 2);
    long done = views;
    views = 0;
    writing = CompletableFuture.runAsync(() -> write(batch, done));
  }

  private void write(Map<Key, Counts> batch, long done) {
    List<Map.Entry<Key, Counts>> rows = new ArrayList<>(batch.entrySet());
    rows.sort(Comparator.comparing(row -> row.getKey().item()));
    try (PreparedStatement upsert = db.prepareStatement("""
        with batch (item, hour, hourly, total) as (select * from unnest(?::text[], ?::bigint[], ?::bigint[], ?::bigint[])),
        hours as (insert into viewcount.hourly select hour, item, hourly from batch
          on conflict (hour, item) do update set views = excluded.views),
        progress as (insert into viewcount.progress values (?))
        insert into viewcount.totals select item collate "C", max(total) from batch group by 1 order by 1
          on conflict (item) do update set views = excluded.views""")) {
      upsert.setObject(1, rows.stream().map(row -> row.getKey().item()).toArray(String[]::new));
      upsert.setObject(2, rows.stream().mapToLong(row -> row.getKey().hour()).toArray());
      upsert.setObject(3, rows.stream().mapToLong(row -> row.getValue().hourly()).toArray());
      upsert.setObject(4, rows.stream().mapToLong(row -> row.getValue().total()).toArray());
      upsert.setLong(5, done);
      upsert.execute();
      db.commit();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
